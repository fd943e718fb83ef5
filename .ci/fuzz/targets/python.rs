//! Python's `re` and `datetime` and the methods of its strings, which a mutated template seldom
//! calls with valid syntax. The first byte picks a call, and the rest are its three texts.

#![no_main]

use std::sync::LazyLock;

use rowgate_project::template::{Library, Scope, Templates};

/// `a`, `b` and `c` are the texts, and `n` and `m` are `b` and `c` as numbers.
const CALLS: [&str; 16] = [
    "re.sub(a, b, c)",
    "re.split(a, b, n) ~ re.findall(a, b, m) ~ re.escape(a)",
    "re.search(a, b).group(c) ~ re.match(a, b).groupdict()",
    "re.compile(a, m).fullmatch(b).span() ~ re.search(a, b).groups()",
    "dt.datetime.strptime(a, b).strftime(c)",
    "dt.datetime.fromisoformat(a).strftime(b)",
    "dt.datetime.fromisoformat(a) + dt.timedelta(days=n, seconds=m)",
    "dt.date.fromisoformat(a) - dt.timedelta(weeks=n) * m",
    "dt.datetime.fromisoformat(a) - dt.datetime.fromisoformat(b)",
    "dt.datetime.fromtimestamp(n, pytz.timezone(a)).replace(year=m).isocalendar()",
    "pytz.timezone(b).localize(dt.datetime.fromisoformat(a)).astimezone(pytz.timezone(c))",
    "dt.datetime(n, m, 1).astimezone(pytz.timezone(a)).timestamp()",
    "dt.timedelta(microseconds=n) / dt.timedelta(days=m) ~ dt.timedelta(hours=n) / m",
    "a % (b, n, m) if '%' in a else a.format(b, n, k=m)",
    "a.rsplit(b, m) ~ a.partition(b) ~ a.title() ~ a.zfill(n) ~ a.center(m) ~ a.index(c)",
    "a | int(0, n) ~ a | float | round(m) ~ tojson(fromjson(a))",
];
const NAMES: &str = "{% set re, dt, pytz = modules.re, modules.datetime, modules.pytz %}\
                     {% set n, m = b | int, c | int %}";

static TEMPLATES: LazyLock<Templates> =
    LazyLock::new(|| rowgate_fuzz::templates(Library::default()));

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut chars = text.chars();
    let Some(pick) = chars.next() else { return };
    let mut texts = chars.as_str().split('\n');
    let mut scope = Scope::default();
    for name in ["a", "b", "c"] {
        scope.values.insert(name, texts.next().unwrap_or("").into());
    }
    let call = CALLS[pick as usize % CALLS.len()];
    rowgate_fuzz::render(&TEMPLATES, &format!("{NAMES}{{{{ {call} }}}}"), scope);
});
