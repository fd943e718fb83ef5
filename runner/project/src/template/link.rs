//! Lends a template the database.
//!
//! The template engine's objects must own all that they use, and a connection can be neither owned
//! nor shared. So the template is rendered on a thread of its own, which sends its statements back.

use std::sync::mpsc::{Sender, channel};

use rowgate_constraints::Answer;
use rowgate_constraints::problem::{Problem, Result};

use crate::database::Database;

/// Macros call each other by recursion.
const STACK_BYTES: usize = 16 << 20;

#[derive(Debug, Clone)]
pub struct Link(Sender<Request>);

enum Request {
    Run(String, Sender<Result<Answer>>),
    Done,
}

/// Ends the service when the work does, by a panic too. Copies of the link may live on in values.
struct Hangup(Sender<Request>);

impl Drop for Hangup {
    fn drop(&mut self) {
        // This fails only if the service has ended already.
        let _ = self.0.send(Request::Done);
    }
}

impl Link {
    pub fn run(&self, sql: &str) -> Result<Answer> {
        let (reply, answer) = channel();
        let sent = self.0.send(Request::Run(sql.to_owned(), reply));
        let answer = sent.ok().and_then(|()| answer.recv().ok());
        answer.unwrap_or_else(|| Err(Problem::new("the database can no longer be asked")))
    }
}

/// Does the work, and meanwhile runs each statement that it sends through the link.
pub fn serve<T: Send>(
    database: &dyn Database,
    work: impl FnOnce(Link) -> Result<T> + Send,
) -> Result<T> {
    let (sender, requests) = channel();
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, move || {
                let _hangup = Hangup(sender.clone());
                work(Link(sender))
            })
            .map_err(|error| Problem::new(format!("cannot start a thread: {error}")))?;
        while let Ok(Request::Run(sql, reply)) = requests.recv() {
            // This fails only if the worker has gone, which joining it reports.
            let _ = reply.send(database.run(&sql));
        }
        worker
            .join()
            .unwrap_or_else(|panic| Err(Problem::of_panic(&*panic)))
    })
}
