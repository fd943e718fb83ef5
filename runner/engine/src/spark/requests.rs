//! The requests that rowgate sends to a Spark Connect server.
//!
//! They do not go through the client's `DataFrame`, for two reasons. It asks for streams that the
//! server ends after two minutes, and takes that end for the end of the result. And it leaves the
//! user out, so that under a `user_id` its statements run in another session than the one that has
//! the settings. Its shortcuts for settings leave out `client_type`.

use arrow::array::RecordBatch;
use arrow::ipc::reader::StreamReader;
use spark_connect::DataType;
use spark_connect_core::{ChannelBuilder, RetryPolicy, SparkConnectClient, SparkError, block_on};
use spark_connect_proto::execute_plan_response::ResponseType;
use spark_connect_proto::plan::OpType;
use spark_connect_proto::{
    self as proto, analyze_plan_request, analyze_plan_response, config_request,
};

use super::errors::{self, TOKEN};

pub type Answer<T> = Result<T, Box<SparkError>>;

pub struct Client {
    connection: SparkConnectClient,
    /// Names this program in the server's logs. It starts with the address's `user_agent`, if that
    /// has one.
    client_type: String,
}

impl Client {
    /// Sends nothing yet.
    pub fn new(address: &str) -> Answer<Self> {
        let mut channel = ChannelBuilder::parse(address)?;
        // With a line's end in it, the token would be left out of every request.
        if let Ok(token) = std::env::var(TOKEN) {
            channel.set("token", token.trim());
        }
        if channel.get("user_agent").is_none()
            && std::env::var_os("SPARK_CONNECT_USER_AGENT").is_none()
        {
            channel.set("user_agent", concat!("rowgate/", env!("CARGO_PKG_VERSION")));
        }
        let mut connection = block_on(SparkConnectClient::connect(&channel))?;
        // Retries go on for minutes, and hide a refused connection or certificate.
        connection.set_retry_policy(RetryPolicy::no_retries());
        Ok(Self {
            connection,
            client_type: channel.user_agent()?,
        })
    }

    pub fn set(&self, name: &str, value: &str) -> Answer<()> {
        let pairs = vec![proto::KeyValue {
            key: name.to_owned(),
            value: Some(value.to_owned()),
        }];
        let set = config_request::Set {
            pairs,
            ..Default::default()
        };
        self.configure(config_request::operation::OpType::Set(set))
            .map(drop)
    }

    pub fn is_set(&self, name: &str) -> Answer<bool> {
        let get = config_request::GetWithDefault {
            pairs: vec![proto::KeyValue {
                key: name.to_owned(),
                value: None,
            }],
        };
        let found = self.configure(config_request::operation::OpType::GetWithDefault(get))?;
        Ok(found.pairs.iter().any(|pair| pair.value.is_some()))
    }

    fn configure(
        &self,
        operation: config_request::operation::OpType,
    ) -> Answer<proto::ConfigResponse> {
        let request = proto::ConfigRequest {
            session_id: self.connection.session_id().to_owned(),
            user_context: Some(self.user()),
            client_type: Some(self.client_type.clone()),
            operation: Some(config_request::Operation {
                op_type: Some(operation),
            }),
            ..Default::default()
        };
        Ok(block_on(self.connection.config(request))?)
    }

    pub fn interrupt(&self) -> Answer<()> {
        let request = proto::InterruptRequest {
            session_id: self.connection.session_id().to_owned(),
            user_context: Some(self.user()),
            client_type: Some(self.client_type.clone()),
            interrupt_type: proto::interrupt_request::InterruptType::All.into(),
            ..Default::default()
        };
        Ok(block_on(self.connection.interrupt(request)).map(drop)?)
    }

    pub fn release(&self) -> Answer<()> {
        Ok(block_on(self.connection.release_session())?)
    }

    pub fn run(&self, sql: String) -> Answer<Vec<RecordBatch>> {
        self.execute(OpType::Root(relation(sql)))
            .map_err(|error| self.with_cause(error))
    }

    /// Unlike `CREATE VIEW`, this keeps the query's plan and not its text.
    pub fn name_query(&self, name: String, sql: String) -> Answer<()> {
        let view = proto::CreateDataFrameViewCommand {
            input: Some(relation(sql)),
            name,
            is_global: false,
            replace: true,
        };
        let command_type = Some(proto::command::CommandType::CreateDataframeView(view));
        self.execute(OpType::Command(proto::Command { command_type }))
            .map(drop)
    }

    pub fn schema(&self, sql: String) -> Answer<Option<DataType>> {
        let plan = Some(proto::Plan {
            op_type: Some(OpType::Root(relation(sql))),
        });
        let request = proto::AnalyzePlanRequest {
            session_id: self.connection.session_id().to_owned(),
            user_context: Some(self.user()),
            client_type: Some(self.client_type.clone()),
            analyze: Some(analyze_plan_request::Analyze::Schema(
                analyze_plan_request::Schema { plan },
            )),
            ..Default::default()
        };
        match block_on(self.connection.analyze_plan(request))?.result {
            Some(analyze_plan_response::Result::Schema(found)) => Ok(found
                .schema
                .as_ref()
                .map(DataType::from_proto)
                .transpose()?),
            _ => Ok(None),
        }
    }

    /// The request is sent once, and its stream ends only with the result or with an error.
    fn execute(&self, operation: OpType) -> Answer<Vec<RecordBatch>> {
        let request = proto::ExecutePlanRequest {
            session_id: self.connection.session_id().to_owned(),
            user_context: Some(self.user()),
            client_type: Some(self.client_type.clone()),
            plan: Some(proto::Plan {
                op_type: Some(operation),
            }),
            ..Default::default()
        };
        let mut stream = block_on(self.connection.execute_plan(request))?;
        let mut batches = Vec::new();
        let mut rows_so_far = 0;
        while let Some(response) =
            block_on(stream.message()).map_err(SparkError::from_grpc_status)?
        {
            if let Some(ResponseType::ArrowBatch(part)) = response.response_type {
                batches.extend(decode(&part, rows_so_far).map_err(errors::damaged_result)?);
                rows_so_far += part.row_count;
            }
        }
        Ok(batches)
    }

    /// Puts the root cause in place of a wrapper's message. Spark wraps errors from its other
    /// threads in one that says nothing of the cause.
    fn with_cause(&self, mut error: Box<SparkError>) -> Box<SparkError> {
        let is_wrapper =
            !error.message.contains("SQLSTATE") || error.message.contains("thrown in awaitResult");
        if let Some(id) = error.params.get("errorId").filter(|_| is_wrapper) {
            let request = proto::FetchErrorDetailsRequest {
                session_id: self.connection.session_id().to_owned(),
                user_context: Some(self.user()),
                client_type: Some(self.client_type.clone()),
                error_id: id.clone(),
                ..Default::default()
            };
            let causes = block_on(self.connection.fetch_error_details(request))
                .map(|found| found.errors)
                .unwrap_or_default();
            if let Some(cause) = causes
                .into_iter()
                .rfind(|cause| cause.message.contains("SQLSTATE"))
            {
                error.message = cause.message;
            }
        }
        error
    }

    fn user(&self) -> proto::UserContext {
        proto::UserContext {
            user_id: self.connection.user_id().unwrap_or_default().to_owned(),
            ..Default::default()
        }
    }
}

/// One part of a result, which must start where the last one ended and hold as many rows as it
/// says. A part that is lost or repeated could otherwise turn a failure into a pass.
fn decode(
    part: &proto::execute_plan_response::ArrowBatch,
    rows_so_far: i64,
) -> Result<Vec<RecordBatch>, String> {
    if let Some(start) = part.start_offset.filter(|start| *start != rows_so_far) {
        return Err(format!(
            "a batch starts at row {start} and not at row {rows_so_far}"
        ));
    }
    let reader = StreamReader::try_new(part.data.as_ref() as &[u8], None)
        .map_err(|error| error.to_string())?;
    let batches: Vec<RecordBatch> = reader
        .collect::<Result<_, _>>()
        .map_err(|error| error.to_string())?;
    let rows: usize = batches.iter().map(RecordBatch::num_rows).sum();
    if usize::try_from(part.row_count) != Ok(rows) {
        return Err(format!(
            "a batch should have {} rows and has {rows}",
            part.row_count
        ));
    }
    Ok(batches)
}

fn relation(query: String) -> proto::Relation {
    let rel_type = Some(proto::relation::RelType::Sql(proto::Sql {
        query,
        ..Default::default()
    }));
    proto::Relation {
        rel_type,
        ..Default::default()
    }
}
