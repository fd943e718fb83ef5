//! Renders templates, and maps their output and errors back to the files that they came from.

use std::sync::Arc;

use minijinja::value::{Kwargs, Value};
use minijinja::{Environment, Error, UndefinedBehavior};
use rowgate_constraints::lexer::Lexicon;
use rowgate_constraints::problem::{Place, Problem, Result};

use super::context::{self, Context};
use super::error::{Exit, MAX_STEPS, exit_of, problem_of};
use super::globals::IS_IN_YAML;
use super::{Effects, Globals, Library, Scope, SearchOrder, detect, has_tags, prepare, python};
use crate::SourceFile;
use crate::file::{Derived, MAX_BYTES};

/// The name of the template that is being rendered, as opposed to the macros that it calls.
const OWN: &str = "<own>";

#[derive(Debug)]
pub struct Templates {
    environment: Environment<'static>,
    library: Arc<Library>,
    globals: Arc<Globals>,
}

impl Templates {
    pub fn new(library: impl Into<Arc<Library>>, globals: Globals) -> Self {
        let mut environment = Environment::new();
        let library = library.into();
        // dbt prints an undefined name as nothing, and its projects rely on that.
        environment.set_undefined_behavior(if globals.is_dbt() {
            UndefinedBehavior::Lenient
        } else {
            UndefinedBehavior::SemiStrict
        });
        environment.set_auto_escape_callback(|_| minijinja::AutoEscape::None);
        environment.set_debug(true);
        environment.set_fuel(Some(MAX_STEPS));
        environment.set_recursion_limit(150);
        let macros = Arc::clone(&library);
        environment.set_loader(move |name| {
            Ok(macros.get(name).map(|found| found.template().text.clone()))
        });
        python::register(&mut environment);
        globals.register(&mut environment);
        Self {
            environment,
            library,
            globals: Arc::new(globals),
        }
    }

    pub fn globals(&self) -> &Globals {
        &self.globals
    }

    pub fn library(&self) -> &Library {
        &self.library
    }

    /// In a dbt project, as in dbt, any tag makes a template. Elsewhere plain SQL must stay as it
    /// is.
    pub fn is_template(&self, text: &str, lexicon: Lexicon) -> bool {
        let is_known = |name: &str| {
            context::is_built_in(name) || self.library.find(name, SearchOrder::default()).is_some()
        };
        has_tags(text) && (self.globals.is_dbt() || detect::is_template(text, lexicon, is_known))
    }

    /// Renders a file. If that fails, the effects are those from before the error.
    pub fn render(&self, file: &Arc<SourceFile>, scope: Scope) -> (Result<SourceFile>, Effects) {
        let context = self.context(scope);
        let rendered = self.render_in(file, &context);
        (rendered, context.take_effects())
    }

    fn render_in(&self, file: &Arc<SourceFile>, context: &Arc<Context>) -> Result<SourceFile> {
        let prepared = Arc::new(prepare::whole(file));
        let failed =
            |error: Error| self.problem(&error, context, Some(&prepared), file.place(0..0));
        let template = self
            .environment
            .template_from_named_str(OWN, &prepared.text)
            .map_err(failed)?;
        let (text, spans) = template
            .render_with_spans(Value::from_dyn_object(Arc::clone(context)))
            .map_err(failed)?;
        if text.len() as u64 > MAX_BYTES {
            return Err(
                Problem::new("this template gives more than the limit of 16 MiB")
                    .at(file.place(0..0)),
            );
        }
        let mut rendered = Derived::default();
        // Even an empty result must map back to the user's file.
        rendered.write("", file, 0..0);
        for span in spans {
            let source = if span.name() == OWN {
                span.source_range()
            } else {
                0..0
            };
            rendered.write(&text[span.output_range()], &prepared, source);
        }
        Ok(rendered.into_file(&file.path))
    }

    /// Renders a value in a YAML file. One that is a single expression keeps its type.
    pub fn evaluate(
        &self,
        text: &str,
        place: &Place,
        mut scope: Scope,
    ) -> (Result<Value>, Effects) {
        scope.values.insert(IS_IN_YAML, true.into());
        let context = self.context(scope);
        let value = context.evaluate(&self.environment, text);
        self.finish(value, &context, place)
    }

    /// Renders a text that is in no file of its own, such as a hook.
    pub fn render_text(
        &self,
        text: &str,
        place: &Place,
        scope: Scope,
    ) -> (Result<String>, Effects) {
        let context = self.context(scope);
        let text = context.render_text(&self.environment, text);
        self.finish(text, &context, place)
    }

    /// Calls a macro by the name that a template would use.
    pub fn call(
        &self,
        name: &str,
        arguments: MacroArguments,
        place: &Place,
        scope: Scope,
    ) -> (Result<Value>, Effects) {
        let context = self.context(scope);
        let named =
            (!arguments.named.is_empty()).then(|| Value::from(Kwargs::from_iter(arguments.named)));
        let arguments: Vec<Value> = arguments.positional.into_iter().chain(named).collect();
        let value = context.call(name, &mut self.environment.empty_state(), &arguments);
        self.finish(value, &context, place)
    }

    fn finish<T>(
        &self,
        result: std::result::Result<T, Error>,
        context: &Context,
        place: &Place,
    ) -> (Result<T>, Effects) {
        let result = result.map_err(|error| self.problem(&error, context, None, place.clone()));
        (result, context.take_effects())
    }

    fn context(&self, scope: Scope) -> Arc<Context> {
        Arc::new(Context::new(
            Arc::clone(&self.library),
            Arc::clone(&self.globals),
            scope,
        ))
    }

    /// Places an error in the macro or template that raised it, or else at `otherwise`.
    fn problem(
        &self,
        error: &Error,
        context: &Context,
        own: Option<&SourceFile>,
        otherwise: Place,
    ) -> Problem {
        context.effects().needs_run |= matches!(exit_of(error), Some(Exit::NeedsRun));
        let in_macro = error
            .name()
            .and_then(|name| self.library.get(name))
            .filter(|found| !found.is_built_in)
            .map(|found| found.template());
        let file = in_macro.or(own.filter(|_| error.name() == Some(OWN)));
        let place = file.zip(error.range()).map(|(file, span)| file.place(span));
        let problem = problem_of(error);
        let caller = in_macro.map(|_| format!("this macro was called for {}", otherwise.file));
        Problem {
            help: problem.help.clone().or(caller),
            ..problem
        }
        .at(place.unwrap_or(otherwise))
    }
}

#[derive(Default)]
pub struct MacroArguments {
    pub positional: Vec<Value>,
    pub named: Vec<(String, Value)>,
}
