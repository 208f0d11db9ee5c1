"""The suite that needs an S3 server."""

import os
import subprocess
import uuid
from pathlib import Path

from measure import SCD2, Bench, report, require_equal
from merges import loaded
from workload import extract


def upload(path: Path, key: str, content_type: str) -> None:
    keys = f"{os.environ['AWS_ACCESS_KEY_ID']}:{os.environ['AWS_SECRET_ACCESS_KEY']}"
    headers = ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "-H", f"Content-Type: {content_type}"]
    url = f"{os.environ['AWS_ENDPOINT_URL']}/{key}"
    subprocess.run(
        ["curl", "-fsS", "--aws-sigv4", "aws:amz:us-east-1:s3", "--user", keys, *headers, "-T", path, url], check=True
    )


def s3(bench: Bench) -> None:
    """Run it through .ci/services, which starts SeaweedFS on this machine and sets the variables.

    That server gzips an object that is uploaded as text, and unpacks it for each read, on the cores being measured.
    """
    bucket, local = os.environ["PIPETREE_TEST_BUCKET"], loaded(bench, "local", bench.rows, SCD2)
    upload(extract(bench.data, bench.rows, 1), f"{bucket}/bench/day1.csv", "binary/octet-stream")
    for stored, content_type in [("as it is", "binary/octet-stream"), ("gzipped", "text/csv")]:
        upload(extract(bench.data, bench.rows, 2), f"{bucket}/bench/day2.csv", content_type)
        rounds = []
        for _ in range(bench.rounds):
            home, flags = bench.fresh("s3"), ["--warehouse", f"s3://{bucket}/{uuid.uuid4()}"]
            remote = [bench.apply(home, f"s3://{bucket}/bench/day{day}.csv", SCD2, *flags) for day in (1, 2)]
            rounds.append((remote[1], local()))
            require_equal("S3", bench.versions(home, *flags), bench.versions(bench.folder / "state" / "day2"))
        job = f"Day 2 on S3, the server keeps the extract {stored}"
        report(job, [pair[0] for pair in rounds], "local", [pair[1] for pair in rounds])
