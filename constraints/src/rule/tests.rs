use super::*;
use crate::lexer::Lexicon;

fn values(text: &str) -> Vec<String> {
    Rule::parse(text)
        .unwrap()
        .args
        .values
        .into_iter()
        .map(|value| value.text)
        .collect()
}

#[test]
fn a_list_of_columns_has_several_spellings() {
    for text in [
        "'a, \"b, c\"'",
        "a, \"b, c\"",
        "['a', 'b, c']",
        "(a, \"b, c\")",
    ] {
        assert_eq!(
            Rule::parse(&format!("Composite_Unique ( {text} )"))
                .unwrap()
                .args
                .columns,
            ["a", "b, c"]
        );
    }
    assert_eq!(
        Rule::parse("duplicate_percent(a, b, 5)")
            .unwrap()
            .args
            .columns,
        ["a", "b"]
    );
}

#[test]
fn a_list_of_values_is_split_only_in_its_short_form() {
    assert_eq!(values("in_list(k, 'a, b')"), ["a", "b"]);
    assert_eq!(
        values("in_list(k, ['a, b', 'it''s', '', ')'])"),
        ["a, b", "it's", "", ")"]
    );
    assert_eq!(
        values("in_list(k, 'a, b', o'clock, \"x\")"),
        ["a, b", "o'clock", "x"]
    );
}

#[test]
fn a_bare_pattern_runs_to_the_closing_parenthesis() {
    for pattern in [
        r"\([0-9]{2,3}",
        "[)]+",
        "(a|b), c",
        "[^])]",
        "[[:alpha:])]",
        "o'b",
        "a--b",
        r"é\é",
    ] {
        let rule = Rule::parse(&format!("like(k, {pattern}) where f(x) = ')'")).unwrap();
        assert_eq!(
            (rule.args.text.as_str(), rule.filter.as_deref()),
            (pattern, Some("f(x) = ')'"))
        );
    }
}

#[test]
fn clauses_are_read_and_a_comment_is_dropped() {
    let rule = Rule::parse("unique(k) PER a, \"b c\" Coverage 99.5% WHERE x > 0; -- it's the key")
        .unwrap();
    assert_eq!(rule.per, ["a", "b c"]);
    assert_eq!(rule.tolerance.to_string(), "0.5%");
    assert_eq!(rule.filter.as_deref(), Some("x > 0"));
}

#[test]
fn mistakes_name_their_cause() {
    for (text, cause) in [
        ("not_nul(k)", "did you mean `not_null`"),
        ("not_null", "parentheses"),
        ("not_null()", "takes 1 argument, not 0"),
        ("not_null(a, b)", "takes 1 argument, not 2"),
        ("unique(a, b)", "composite_unique"),
        ("between(k, 1)", "takes 3 arguments, not 2"),
        ("between(k, , 1)", "empty"),
        ("not_null(k", "no closing parenthesis"),
        ("not_null(k), unique(k)", "one constraint"),
        ("not_like(k, %a%) wher f(1)", "did you mean `where`"),
        ("not_like(k, \"%a%\")", "single quotes"),
        ("not_in(k, ‘a’)", "typographic"),
        ("not_in(k, 'a' 'b')", "put a comma"),
        ("not_in(k, ['a', 'b' 'c'])", "put a comma"),
        ("compare(k, !=, 'a'::TEXT)", "after its closing quote"),
        ("compare(k, =>, 5)", "not an operator"),
        ("compare(k, !=, null)", "NULL"),
        ("not_null(k) coverage 0.99", "percentage"),
        ("not_null(k) coverage 101%", "percentage"),
        ("not_null(k) per g", "does not take `per`"),
        ("sequential(k) coverage 9%", "does not take `coverage`"),
        ("unique(k) where a coverage 9%", "before `where`"),
        (
            "unique(k) where a > 1 per g",
            "`per` must come before `where`",
        ),
        ("unique(k) where a >", "missing after `>`"),
        ("unique(k) where", "needs a condition"),
        ("unique(k) where false) OR (true", "do not balance"),
        ("unique(k) where true; DROP TABLE t", "cannot hold `;`"),
        ("valid_type(k, 'INT) OR (1')", "do not balance"),
        ("references('a, b', p, x)", "as many columns"),
        ("null_percent(k, 120)", "0 to 100"),
        ("uniqueness(k, 99)", "0 to 1"),
        ("matches(k, 'a[')", "unclosed character class"),
    ] {
        let error = Rule::parse(text).expect_err(text).to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn a_rule_lists_the_columns_that_it_may_read() {
    let names = |text: &str| Rule::parse(text).unwrap().column_names(Lexicon::default());
    assert_eq!(
        names("unique(k) per g where abs(\"a b\") * 2 > t.c").unwrap(),
        ["g", "k", "a b", "t", "c"]
    );
    assert_eq!(names("references(boss, t, id)").unwrap(), ["boss", "id"]);
    assert!(
        names("check(k, (SELECT count(*) FROM u) > j)")
            .unwrap()
            .contains(&"j".to_owned())
    );
    for expression in [
        "coalesce(*COLUMNS('a.*'))",
        "hash(UNPACK(COLUMNS(*))) > 0",
        "f(t.*)",
        "#2 > 0",
    ] {
        assert_eq!(
            names(&format!("not_null(k) where {expression}")),
            None,
            "{expression}"
        );
    }
}

#[test]
fn keep_is_a_clause_of_keys_before_where() {
    let rule = Rule::parse("unique(a) per g keep last by b, c coverage 90% where keep").unwrap();
    let keep = rule.keep.as_ref().unwrap();
    assert!(keep.last && keep.by == ["b", "c"]);
    assert_eq!(rule.named_columns(Lexicon::default()), ["g", "a", "b", "c"]);
    for (text, message) in [
        ("not_null(a) keep last by b", "does not take `keep`"),
        ("unique(a) keep b", "`first by` or `last by`"),
        ("unique(a) keep first by", "needs a column"),
        ("unique(a) where c keep last by b", "before `where`"),
    ] {
        let error = Rule::parse(text).unwrap_err().to_string();
        assert!(error.contains(message), "{text}: {error}");
    }
}
