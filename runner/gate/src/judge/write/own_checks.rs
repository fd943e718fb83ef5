//! Prepares to judge a node's own checks inside its draft.

use rowgate_constraints::problem::Result;
use rowgate_engine::Draft;

use crate::compile::Compiled;
use crate::judge::verdicts::Judge;

pub fn judge_for<'a>(compiled: &'a Compiled) -> Judge<'a> {
    let Compiled {
        engine,
        node,
        body,
        context,
        ..
    } = compiled;
    engine.monitor().show(format!("checking {}", node.name));
    Judge::of_node(*engine, node, &body.checks, &context.options.failure_output)
}

/// Lets the node's checks read its table as it would be published.
pub fn expose_table(compiled: &Compiled, draft: &mut dyn Draft) -> Result<()> {
    let graph = &compiled.context.project.graph;
    let mut read = Vec::new();
    for check in &compiled.body.checks {
        if compiled.reads_own_table_by_name(check) {
            read.extend_from_slice(&graph.check_inputs(compiled.index, check).names);
        }
    }
    if !read.is_empty() {
        draft.expose(&read)?;
    }
    Ok(())
}
