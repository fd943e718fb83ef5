//! The requests that rowgate sends to a Spark Connect server.
//!
//! They do not go through the client's `DataFrame`, for two reasons. It asks for streams that the server ends after two
//! minutes, and takes that end for the end of the result. And it leaves the user out, so that under a `user_id` its
//! statements run in another session than the one that has the settings.

use arrow::array::RecordBatch;
use arrow::ipc::reader::StreamReader;
use spark_connect::DataType;
use spark_connect_core::{ChannelBuilder, RetryPolicy, SparkConnectClient, SparkError, block_on};
use spark_connect_proto::execute_plan_response::ResponseType;
use spark_connect_proto::plan::OpType;
use spark_connect_proto::{self as proto, analyze_plan_request, analyze_plan_response};

use super::errors::TOKEN;

pub type Answer<T> = Result<T, Box<SparkError>>;

pub struct Client(SparkConnectClient);

impl Client {
    /// Sends nothing yet.
    pub fn new(address: &str) -> Answer<Self> {
        let mut channel = ChannelBuilder::parse(address)?;
        // With a line's end in it, the token would be left out of every request.
        if let Ok(token) = std::env::var(TOKEN) {
            channel.set("token", token.trim());
        }
        let mut client = block_on(SparkConnectClient::connect(&channel))?;
        // Retries go on for minutes, and hide a refused connection or certificate.
        client.set_retry_policy(RetryPolicy::no_retries());
        Ok(Self(client))
    }

    pub fn set(&self, name: &str, value: &str) -> Answer<()> {
        Ok(block_on(self.0.set_config(name, value))?)
    }

    pub fn is_set(&self, name: &str) -> Answer<bool> {
        Ok(block_on(self.0.get_config_with_defaults(&[(name, None)]))?.iter().any(Option::is_some))
    }

    pub fn interrupt(&self) -> Answer<()> {
        Ok(block_on(self.0.interrupt_all()).map(drop)?)
    }

    pub fn release(&self) -> Answer<()> {
        Ok(block_on(self.0.release_session())?)
    }

    pub fn run(&self, sql: String) -> Answer<Vec<RecordBatch>> {
        self.execute(OpType::Root(relation(sql))).map_err(|error| self.with_cause(error))
    }

    /// Unlike `CREATE VIEW`, this keeps the query's plan and not its text.
    pub fn name_query(&self, name: String, sql: String) -> Answer<()> {
        let view =
            proto::CreateDataFrameViewCommand { input: Some(relation(sql)), name, is_global: false, replace: true };
        let command_type = Some(proto::command::CommandType::CreateDataframeView(view));
        self.execute(OpType::Command(proto::Command { command_type })).map(drop)
    }

    pub fn schema(&self, sql: String) -> Answer<Option<DataType>> {
        let plan = Some(proto::Plan { op_type: Some(OpType::Root(relation(sql))) });
        let request = proto::AnalyzePlanRequest {
            session_id: self.0.session_id().to_owned(),
            user_context: Some(self.user()),
            analyze: Some(analyze_plan_request::Analyze::Schema(analyze_plan_request::Schema { plan })),
            ..Default::default()
        };
        match block_on(self.0.analyze_plan(request))?.result {
            Some(analyze_plan_response::Result::Schema(found)) => {
                Ok(found.schema.as_ref().map(DataType::from_proto).transpose()?)
            }
            _ => Ok(None),
        }
    }

    /// The request is sent once, and its stream ends only with the result or with an error.
    fn execute(&self, operation: OpType) -> Answer<Vec<RecordBatch>> {
        let request = proto::ExecutePlanRequest {
            session_id: self.0.session_id().to_owned(),
            user_context: Some(self.user()),
            plan: Some(proto::Plan { op_type: Some(operation) }),
            ..Default::default()
        };
        let (mut stream, mut batches) = (block_on(self.0.execute_plan(request))?, Vec::new());
        while let Some(response) = block_on(stream.message()).map_err(SparkError::from_grpc_status)? {
            if let Some(ResponseType::ArrowBatch(part)) = response.response_type {
                let read = StreamReader::try_new(part.data.as_ref() as &[u8], None)
                    .and_then(Iterator::collect::<Result<Vec<_>, _>>);
                batches.extend(read.map_err(|error| SparkError::connect_msg(error.to_string()))?);
            }
        }
        Ok(batches)
    }

    /// Errors on Spark's other threads, one or several at once, come in a wrapper that says nothing.
    fn with_cause(&self, mut error: Box<SparkError>) -> Box<SparkError> {
        let is_wrapper = !error.message.contains("SQLSTATE") || error.message.contains("thrown in awaitResult");
        if let Some(id) = error.params.get("errorId").filter(|_| is_wrapper) {
            let request = proto::FetchErrorDetailsRequest {
                session_id: self.0.session_id().to_owned(),
                user_context: Some(self.user()),
                error_id: id.clone(),
                ..Default::default()
            };
            let causes = block_on(self.0.fetch_error_details(request)).map(|found| found.errors).unwrap_or_default();
            if let Some(cause) = causes.into_iter().rfind(|cause| cause.message.contains("SQLSTATE")) {
                error.message = cause.message;
            }
        }
        error
    }

    fn user(&self) -> proto::UserContext {
        proto::UserContext { user_id: self.0.user_id().unwrap_or_default().to_owned(), ..Default::default() }
    }
}

fn relation(query: String) -> proto::Relation {
    let rel_type = Some(proto::relation::RelType::Sql(proto::Sql { query, ..Default::default() }));
    proto::Relation { rel_type, ..Default::default() }
}
