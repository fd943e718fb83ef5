//! Servers that are absent, die or fall silent, and tokens.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use crate::sandbox::{Sandbox, assert_mentions};
use crate::{Client, address, project};

const TOKEN: &str = "s3cr3t-t0ken";

/// The address of a proxy to the server, which passes on nothing once `trigger` has gone through it.
fn failing_proxy(trigger: &'static str, hangs_up: bool) -> String {
    let (listener, failed) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicBool::new(false)));
    let own = format!("sc://{}", listener.local_addr().unwrap());
    let pump = move |mut from: TcpStream, mut to: TcpStream, failed: Arc<AtomicBool>| {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let fires = String::from_utf8_lossy(&buffer[..length]).contains(trigger);
            if !failed.fetch_or(fires, Ordering::SeqCst) {
                let _ = to.write_all(&buffer[..length]);
            } else if hangs_up {
                let _ = from.shutdown(Shutdown::Both);
            }
        }
    };
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = TcpStream::connect(address().trim_start_matches("sc://")).unwrap();
            for (from, to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)] {
                let failed = failed.clone();
                thread::spawn(move || pump(from, to, failed));
            }
        }
    });
    own
}

#[test]
fn an_absent_server_is_an_error_that_keeps_the_token_to_itself() {
    let closed = format!("sc://{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["check", "t", "-c", "unique(id)", "--engine", &closed]);
    let output = command.env("SPARK_CONNECT_AUTHENTICATE_TOKEN", TOKEN).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_mentions(&text, &[&closed, "cannot be reached"]);
    assert!(!text.contains(TOKEN));
}

#[test]
fn a_token_in_the_address_is_refused_and_not_repeated() {
    let server = address();
    let with_password = server.replace("//", &format!("//me:{TOKEN}@"));
    for engine in [format!("{server}/;token={TOKEN}"), format!("{server};TOKEN={TOKEN}"), with_password] {
        let text = Sandbox::new().text(&["check", "t", "-c", "unique(id)", "--engine", &engine], 2);
        assert_mentions(&text, &["SPARK_CONNECT_AUTHENTICATE_TOKEN"]);
        assert!(!text.contains(TOKEN), "{text}");
    }
}

#[test]
fn a_request_for_tls_is_never_met_in_the_clear() {
    for (value, cause) in [("yes", "must be true or false"), ("true", "cannot be reached")] {
        let engine = format!("{}/;use_ssl={value}", address());
        assert_mentions(&Sandbox::new().text(&["check", "t", "-c", "unique(id)", "--engine", &engine], 2), &[cause]);
    }
}

/// `make test-spark` has the server end a stream after 30 seconds, and not after its usual two minutes.
#[test]
fn a_statement_may_outlast_the_server_s_limit_on_a_stream() {
    let client = Client::new();
    client.clear("slow");
    let query = "SELECT id, reflect('java.lang.Thread', 'sleep', 35000L) AS waited FROM range(0, 1, 1, 1)";
    project(&[("slow/t", query)]).text(&["run"], 0);
    assert_eq!(client.sql("SELECT id FROM slow.t"), ["0"]);
}

#[test]
fn the_settings_hold_for_a_named_user() {
    Client::new().clear("named");
    let sandbox = project(&[("named/t", "-- @constraint: like(s, $%)\nSELECT '${spark.sql.ansi.enabled}' AS s")]);
    sandbox.text(&["run", "--engine", &format!("{}/;user_id=ann", address())], 0);
}

#[test]
fn a_server_that_is_lost_leaves_whole_versions_and_later_runs_tidy_up() {
    let client = Client::new();
    client.clear("lost");
    let sandbox = project(&[]);
    let run = |version: u32, engine: &str, code: i32| {
        sandbox.model("lost/t", &format!("-- @constraint: not_null(v)\nSELECT {version} AS v"));
        let text = sandbox.text(&["run", "--engine", engine], code);
        assert!(code == 0 || text.contains(&format!("the Spark server {engine} ")), "{text}");
        assert_eq!(text.contains("may or may not be published"), version == 3, "{text}");
        client.sql("SELECT v FROM lost.t").concat()
    };
    assert_eq!(run(1, &address(), 0), "1");
    assert_eq!(run(2, &failing_proxy("count_if", true), 2), "1");
    // The view moves, but the answer never comes.
    assert_eq!(run(3, &failing_proxy("ALTER VIEW", false), 2), "3");
    assert_eq!(run(4, &address(), 0), "4");
    assert_eq!(client.objects("lost"), 3);
}
