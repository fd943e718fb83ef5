#!/usr/bin/env bash
# Runs a command beside a Spark Connect server of its own, which listens on loopback only and is stopped afterwards.
# The command finds the server's address in SPARK_REMOTE.
#
#   scripts/spark_server.sh VENV MASTER COMMAND...
set -euo pipefail

python=$1/bin/python
master=$2
shift 2
command -v java > /dev/null || { echo "Spark needs Java 17 or later" >&2; exit 1; }

SPARK_HOME=$("$python" -c 'import importlib.util as u; print(u.find_spec("pyspark").submodule_search_locations[0])')
port=$("$python" -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
folder=$(mktemp -d)
export SPARK_HOME SPARK_LOCAL_IP=127.0.0.1 SPARK_SCALA_VERSION=2.13 SPARK_LOCAL_DIRS=$folder/local

# In a process group of its own, so that the executors end with it.
set -m
(
    cd "$folder"
    unset SPARK_REMOTE
    exec "$SPARK_HOME/bin/spark-submit" --master "$master" --driver-memory "${SPARK_DRIVER_MEMORY:-2g}" \
        --conf spark.connect.grpc.binding.address=127.0.0.1 --conf spark.connect.grpc.binding.port="$port" \
        --conf spark.driver.host=127.0.0.1 --conf spark.driver.bindAddress=127.0.0.1 \
        --conf spark.ui.enabled=false --conf spark.master.rest.enabled=false --conf spark.log.level=WARN \
        --conf spark.sql.warehouse.dir="$folder/warehouse" --conf spark.sql.shuffle.partitions="${SPARK_PARTITIONS:-4}" \
        --conf spark.connect.execute.reattachable.senderMaxStreamDuration="${SPARK_STREAM_LIMIT:-2m}" \
        --class org.apache.spark.sql.connect.service.SparkConnectServer spark-internal
) > "$folder/log" 2>&1 < /dev/null &
server=$!
set +m

stop() {
    kill -KILL -- "-$server" 2> /dev/null || true
    wait "$server" 2> /dev/null || true
    rm -rf "$folder"
}
trap stop EXIT
trap 'exit 130' INT TERM

until (exec 3<> "/dev/tcp/127.0.0.1/$port") 2> /dev/null; do
    if ! kill -0 "$server" 2> /dev/null || ((SECONDS > 300)); then
        tail -n 30 "$folder/log" >&2
        echo "the Spark server did not start" >&2
        exit 1
    fi
    sleep 1
done

SPARK_REMOTE=sc://127.0.0.1:$port "$@"
