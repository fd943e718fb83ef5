//! JUnit, notifications and the web page.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::support::{Sandbox, assert_mentions};

fn failing() -> Sandbox {
    Sandbox::with_models(&[
        (
            "a",
            "-- @constraint: unique(id)\n--   owner: <!channel>\n--   description: <script>alert(1)</script>
             -- @constraint: max(n, <, 5)\n-- @warning: not_null(id)\nSELECT 'sec<ret' || chr(27) AS id, 987654 AS n FROM range(2)",
        ),
        ("b", "FROM a"),
        ("c", "SELECT 1"),
    ])
}

#[test]
fn junit_has_a_case_for_each_check() {
    let project = failing();
    let xml = project.text(&["run", "--format", "junit"], 1);
    let totals = r#"<testsuites name="rowgate" tests="5" skipped="1" failures="2" errors="0">"#;
    assert_mentions(
        &xml,
        &[
            totals,
            r#"<testcase name="max(n, &lt;, 5)" classname="a">"#,
            "sec&lt;ret",
            "cause: reload",
        ],
    );
    assert!(!xml.contains('\u{1b}'));
    assert_mentions(
        &project.text(&["run", "nothing", "--format", "junit"], 2),
        &[r#"errors="1""#, "no model matches"],
    );
}

#[test]
fn a_command_that_judges_nothing_refuses_junit() {
    let project = failing();
    project.text(&["run"], 1);
    for command in ["history", "report", "explain"] {
        let said = project.text(&[command, "--format", "junit"], 2);
        assert_mentions(&said, &["has no format `junit`"]);
    }
}

/// Reads one request, gives this answer if there is one, and returns the request's body.
fn serve(stream: &mut (impl Read + Write), answer: Option<&str>) -> String {
    let mut reader = BufReader::new(stream);
    let lines = (&mut reader).lines().map(Result::unwrap);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| {
        line.to_lowercase()
            .strip_prefix("content-length: ")?
            .parse()
            .ok()
    });
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).unwrap();
    if let Some(answer) = answer.filter(|_| !head.is_empty()) {
        let response =
            format!("HTTP/1.1 {answer}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n");
        reader.get_mut().write_all(response.as_bytes()).unwrap();
    }
    String::from_utf8(body).unwrap()
}

/// Runs with a webhook on loopback that gives this answer, or none. Returns the output, and the body that was posted.
fn notified(
    project: &Sandbox,
    arguments: &[&str],
    answer: Option<&'static str>,
    code: i32,
) -> (String, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let server = std::thread::spawn(move || {
        let mut stream = listener.accept().unwrap().0;
        (serve(&mut stream, answer), stream)
    });
    let mut command = project.command(arguments);
    let output = command
        .args(["--notify", &format!("http://{address}/T0KEN")])
        .env("NO_PROXY", "*")
        .output()
        .unwrap();
    // Frees a server that was never called.
    let _ = std::net::TcpStream::connect(address);
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(code), "{text}");
    assert!(!text.contains("T0KEN"), "{text}");
    (text, server.join().unwrap().0)
}

#[test]
fn failures_are_posted_without_row_values() {
    let project = failing();
    let (text, body) = notified(&project, &["run"], Some("200 OK"), 1);
    assert!(
        !text.contains("warning") && !body.contains("sec<ret") && !body.contains("987654"),
        "{text}{body}"
    );
    let message = serde_json::from_str::<serde_json::Value>(&body).unwrap()["text"].to_string();
    assert_mentions(
        &message,
        &[
            "2 failures, 1 model skipped",
            "a: unique(id)",
            "reload",
            "&lt;!channel&gt;",
        ],
    );
    assert_eq!(notified(&project, &["run", "c"], Some("200 OK"), 0).1, "");
    assert_mentions(
        &notified(&project, &["run", "nothing"], Some("200 OK"), 2).1,
        &["no model matches"],
    );
}

#[test]
fn an_alert_names_the_project_and_the_cause_and_tells_of_warnings() {
    let project = Sandbox::new();
    project.write("shop/models/a.sql", "FROM 'data/day.csv'");
    project.write(
        "shop/models/b.sql",
        "-- @warning: row_count(>, 1)\nSELECT 1",
    );
    let posted = |model, code| {
        notified(
            &project,
            &["run", model, "--project", "shop"],
            Some("200 OK"),
            code,
        )
        .1
    };
    assert_mentions(
        &posted("a", 2),
        &[
            "rowgate in shop: 1 failure",
            "data/day.csv",
            "models/a.sql:1",
        ],
    );
    assert_mentions(
        &posted("b", 0),
        &["rowgate in shop: 1 warning", "(warned) b: row_count"],
    );
}

#[test]
fn a_post_is_tried_once_more_when_the_server_asks_for_that() {
    let project = failing();
    for (second, is_sent) in [("200 OK", true), ("429 Busy\r\nRetry-After: 0", false)] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let server = std::thread::spawn(move || {
            ["429 Busy\r\nRetry-After: 2", second].map(|answer| {
                let mut stream = listener.accept().unwrap().0;
                (Instant::now(), serve(&mut stream, Some(answer)))
            })
        });
        let output = project
            .command(&["run", "--notify", &url])
            .env("NO_PROXY", "*")
            .output()
            .unwrap();
        let [first, again] = server.join().unwrap();
        assert!(again.0 - first.0 >= Duration::from_secs(2) && again.1 == first.1);
        assert_eq!(output.stderr.is_empty(), is_sent);
    }
}

#[test]
fn a_private_authority_is_trusted_through_ssl_cert_file() {
    let project = failing();
    let own = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    project.write("ca.pem", own.cert.pem());
    #[expect(deprecated, reason = "it is the provider that the program has")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let key = rustls::pki_types::PrivateKeyDer::try_from(own.signing_key.serialize_der()).unwrap();
    let config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![own.cert.der().clone()], key)
        .unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!(
        "https://localhost:{}/",
        listener.local_addr().unwrap().port()
    );
    let server = std::thread::spawn(move || {
        let config = Arc::new(config);
        let accept = || {
            let connection = rustls::ServerConnection::new(config.clone()).unwrap();
            rustls::StreamOwned::new(connection, listener.accept().unwrap().0)
        };
        assert!(accept().read(&mut [0]).is_err());
        serve(&mut accept(), Some("200 OK"))
    });
    let stderr = |certificates: &str| {
        let mut command = project.command(&["run", "--notify", &url]);
        let output = command
            .env("NO_PROXY", "*")
            .env("SSL_CERT_FILE", certificates)
            .output();
        String::from_utf8(output.unwrap().stderr).unwrap()
    };
    assert_mentions(&stderr("none.pem"), &["certificate is not trusted"]);
    assert_eq!(stderr("ca.pem"), "");
    assert_mentions(&server.join().unwrap(), &["2 failures"]);
}

#[test]
fn junit_has_a_case_and_no_two_of_one_name() {
    let project = Sandbox::with_models(&[(
        "a",
        "-- @constraint: not_null(n)\n-- @audit: not_null(n)\nSELECT 1 AS n",
    )]);
    assert_mentions(
        &project.text(&["run", "--format", "junit"], 0),
        &[r#"name="not_null(n)""#, r#"name="not_null(n) (2)""#],
    );
    assert_mentions(
        &project.text(&["lint", "--format", "junit"], 0),
        &[r#"tests="1""#, "<testcase "],
    );
}

#[test]
fn a_webhook_that_fails_changes_no_verdict() {
    let project = failing();
    for (answer, cause) in [
        (Some("500 Oops"), "answered 500"),
        (Some("302 Found"), "answered 302"),
        (None, "no answer"),
    ] {
        assert_mentions(
            &notified(&project, &["run"], answer, 1).0,
            &["notification was not sent", cause],
        );
    }
    let text = project.text(&["run", "--notify", "not a url T0KEN"], 1);
    assert!(
        text.contains("not an http or https URL") && !text.contains("T0KEN"),
        "{text}"
    );
}

#[test]
fn the_page_shows_the_graph_and_keeps_users_text_as_text() {
    let project = failing();
    project.text(&["run"], 1);
    project.model("new", "FROM c");
    let page = |arguments: &[&str]| {
        project.text(&[&["report", "-o", "out/page.html"], arguments].concat(), 0);
        std::fs::read_to_string(project.path("out/page.html")).unwrap()
    };
    let html = page(&[]);
    assert_mentions(
        &html,
        &[
            "a: failed",
            "b: skipped",
            "c: passed",
            "new: not run",
            "Uniqueness: unique(id)",
        ],
    );
    assert_mentions(
        &html,
        &[
            "&lt;!channel&gt;",
            "&lt;script&gt;alert",
            "contain duplicate values",
        ],
    );
    assert!(!html.contains("http:") && !html.contains("https:") && !html.contains("987654"));
    assert_eq!(html.matches(r#"<path class="edge" d="M170"#).count(), 2);

    std::fs::remove_dir_all(project.path("models")).unwrap();
    assert_eq!(
        page(&[]).matches(r#"<path class="edge" d="M170"#).count(),
        1
    );
    assert_mentions(
        &project.text(&["report", "-o", "warehouse.duckdb"], 2),
        &["is no web page"],
    );
}

#[test]
fn junit_holds_only_characters_that_xml_allows() {
    let project = Sandbox::new();
    project.write("a.csv", "id\na\u{ffff}\u{fffe}\na\u{ffff}\u{fffe}\n");
    let xml = project.text(
        &["check", "a.csv", "-c", "unique(id)", "--format", "junit"],
        1,
    );
    assert!(
        xml.contains("values") && !xml.contains(['\u{ffff}', '\u{fffe}']),
        "{xml}"
    );
}

#[test]
fn a_models_private_columns_stay_masked_in_other_checks() {
    let model = "-- @constraint: not_null(email)\n--   tags: pii\nSELECT 'ann@example.com' AS email FROM range(2)";
    let project = Sandbox::with_models(&[("c", model)]);
    project.text(&["run"], 0);
    let text = project.text(&["check", "main.c", "-c", "unique(email)"], 1);
    assert!(
        text.contains("1 of 1 check") && text.contains("***") && !text.contains("ann@"),
        "{text}"
    );
}

#[test]
fn the_lint_posts_its_findings_in_every_format() {
    let project =
        Sandbox::with_models(&[("m", "{{ config(materialized='incremental') }} SELECT 1")]);
    for format in ["text", "json", "junit"] {
        let (_, body) = notified(&project, &["lint", "--format", format], Some("200 OK"), 1);
        assert_mentions(&body, &["1 failure", "incremental-without-unique-key"]);
    }
}

#[test]
fn rows_that_are_set_aside_show_in_every_report() {
    let project = Sandbox::with_models(&[(
        "a",
        "-- @quarantine: compare(n, >, 0)\nSELECT if(range = 0, -987654, 1) AS n FROM range(20)",
    )]);
    let (xml, body) = notified(&project, &["run", "--format", "junit"], Some("200 OK"), 0);
    assert_mentions(&xml, &[r#"failures="0""#, "<system-out>quarantined: "]);
    assert_mentions(&body, &["1 row set aside", "a: compare(n, &gt;, 0)"]);
    assert!(!body.contains("987654"), "{body}");

    assert_mentions(&project.text(&["history", "a"], 0), &["quarantined"]);
    assert_eq!(
        project.rows("SELECT quarantined_row_count, released_row_count FROM _rowgate.models"),
        ["1|0"]
    );
    project.text(&["report", "-o", "page.html"], 0);
    let page = std::fs::read_to_string(project.path("page.html")).unwrap();
    assert_mentions(
        &page,
        &["a: quarantined", "Rows set aside", "Rows released"],
    );
}
