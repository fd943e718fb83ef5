//! The program against a real Spark server, whose address is in `SPARK_REMOTE`. `make test-spark` starts one.

mod spark;
mod support;
