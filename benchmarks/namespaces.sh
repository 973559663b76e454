#!/usr/bin/env bash
# Applies a model with the scheduler, two workers and an S3 server each on a host of its own, and compares the outputs
# with a local run's. The hosts are network namespaces with no route outside, and each has its own working disk.
# Needs Linux, root, iproute2 and the extra [dev]. Usage: namespaces.sh MODEL DATA.csv [PARTITION_SIZE]
set -euo pipefail
if [[ ! -v IS_ISOLATED ]]; then
    # When this script ends, so do the namespaces and all processes in them.
    IS_ISOLATED=1 exec unshare --net --mount --pid --fork --mount-proc --kill-child bash "$0" "$@"
fi
model=$(realpath "$1") data=$(realpath "$2")
mount -t tmpfs none /run
mount -t tmpfs none /mnt
cd /mnt
ip link set lo up
ip link add switch type bridge
ip address add 10.77.0.1/24 dev switch
ip link set switch up

on_host() { # NUMBER COMMAND...
    local host=host$1
    ip netns add "$host"
    ip link add "$host" type veth peer name eth0 netns "$host"
    ip link set "$host" master switch up
    ip -n "$host" address add "10.77.0.$1/24" dev eth0
    ip -n "$host" link set eth0 up
    ip -n "$host" link set lo up
    TMPDIR=/mnt ip netns exec "$host" sh -c 'mount -t tmpfs none /mnt && cd /mnt && exec "$@"' sh "${@:2}" &>"$host.log" &
}
wait_for() { timeout 120 bash -c "until (: </dev/tcp/$1/$2) 2>/dev/null; do sleep 0.5; done"; }

export AWS_ENDPOINT_URL=http://10.77.0.2:5000 AWS_ACCESS_KEY_ID=testing AWS_SECRET_ACCESS_KEY=testing
export AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=/dev/null AWS_EC2_METADATA_DISABLED=true no_proxy='*'
scheduler=tcp://10.77.0.3:8786
on_host 2 python -m moto.server --host 10.77.0.2 --port 5000
on_host 3 python -m dask scheduler --host 10.77.0.3 --dashboard-address 10.77.0.3:8787
wait_for 10.77.0.3 8786
for number in 4 5; do
    on_host $number python -m dask worker $scheduler --host 10.77.0.$number --worker-port 9000 --nthreads 1 \
        --dashboard-address 10.77.0.$number:0 --local-directory /mnt
done
wait_for 10.77.0.2 5000
wait_for 10.77.0.4 9000
wait_for 10.77.0.5 9000

python -c 'import s3fs, sys; s3 = s3fs.S3FileSystem(); s3.mkdir("bucket"); s3.put(sys.argv[1], "bucket/data.csv")' "$data"
python -m evodedup apply "$model" s3://bucket/data.csv --scheduler $scheduler --partition-size "${3:-100000}" \
    -o s3://bucket/clusters --pairs s3://bucket/pairs --golden s3://bucket/golden
python -m evodedup apply "$model" "$data" -o clusters.parquet --pairs pairs.parquet --golden golden.parquet
for number in 4 5; do
    echo "Worker $number received $(ip netns exec host$number cat /sys/class/net/eth0/statistics/rx_bytes) bytes."
done
python - <<'PYTHON'
import pandas as pd
import s3fs

for name in ("clusters", "pairs", "golden"):
    found = pd.read_parquet(f"bucket/{name}", filesystem=s3fs.S3FileSystem())
    pd.testing.assert_frame_equal(found, pd.read_parquet(f"{name}.parquet"), check_exact=True)
    print(f"{name}: the same {len(found):,} rows")
PYTHON
