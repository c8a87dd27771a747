"""An exported formula in a real OpenSearch, which this test starts on loopback and ends."""

import http.client
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

from jaxstrijov import ranking

HOST = "127.0.0.1"
EVERY_LEAF = "sqrt(x / y) + idf * tf / (tf + length) * burst / qtf + log1p(1 / cf)"
EVERY_PRIMITIVE = (
    "min(x, 2) ** 0.5 + max(log(tf), -1) + abs(-y) + square(tanh(x)) + exp(sin(y) - cos(y))"
    " + log2(1 + x) + log10(1e+20 * tf)"
)


def free_ports(count):
    sockets = [socket.create_server((HOST, 0)) for _ in range(count)]
    ports = [server.getsockname()[1] for server in sockets]
    for server in sockets:
        server.close()
    return ports


def request(port, method, path, *bodies):
    connection = http.client.HTTPConnection(HOST, port, timeout=120)
    try:
        lines = "".join(json.dumps(body) + "\n" for body in bodies)
        connection.request(method, path, lines or None, {"Content-Type": "application/json"})
        answer = json.load(connection.getresponse())
    finally:
        connection.close()
    assert not answer.get("error") and not answer.get("errors"), answer
    return answer


@pytest.fixture(scope="module")
def port():
    if not (prefix := os.environ.get("JAXSTRIJOV_OPENSEARCH")):
        pytest.skip(
            "OpenSearch is absent: run .ci/opensearch.sh DIR, set JAXSTRIJOV_OPENSEARCH=DIR"
        )
    home, (port, transport) = Path(prefix, "libexec/opensearch").resolve(), free_ports(2)
    with tempfile.TemporaryDirectory() as name:
        folder, user = Path(name), "nobody" if os.geteuid() == 0 else None
        config = shutil.copytree(home / "config", folder / "config")
        # The stock options log into the installation, which stays untouched here.
        options = (config / "jvm.options").read_text().splitlines()
        options = [line for line in options if "logs/" not in line]
        options += ["-Xms512m", "-Xmx512m", "-XX:TieredStopAtLevel=1"]
        (config / "jvm.options").write_text("\n".join(options))
        settings = {
            "discovery.type": "single-node",
            "network.host": HOST,
            "http.port": port,
            "transport.port": transport,
            "path.data": str(folder / "data"),
            "path.logs": str(folder / "logs"),
            "cluster.routing.allocation.disk.threshold_enabled": False,
        }
        (config / "opensearch.yml").write_text(json.dumps(settings))
        for path in [folder, *folder.rglob("*")] if user else []:
            shutil.chown(path, user)
        variables = {
            "PATH": os.defpath,
            "OPENSEARCH_JAVA_HOME": str(home.parents[1] / "lib/jvm"),
            "OPENSEARCH_PATH_CONF": str(config),
            "OPENSEARCH_TMPDIR": name,
        }
        with (log := folder / "output").open("w") as output:
            server = subprocess.Popen(
                [home / "bin/opensearch"],
                env=variables,
                user=user,
                cwd=name,
                stdout=output,
                stderr=output,
            )
        try:
            while "] started" not in log.read_text():
                assert server.poll() is None, log.read_text()[-3000:]
                time.sleep(0.2)
            yield port
        finally:
            server.kill()
            server.wait()


def engine_run(port, index, formula, collection, documents, queries):
    request(port, "PUT", f"/{index}", ranking.to_opensearch(formula, collection.analyzer))
    lines = [
        line
        for name, text in documents.items()
        for line in ({"index": {"_id": name}}, {"text": text})
    ]
    request(port, "POST", f"/{index}/_bulk?refresh=true", *lines)
    run = {}
    for query, text in queries.items():
        answer = request(
            port, "POST", f"/{index}/_search", {"size": 1000, "query": {"match": {"text": text}}}
        )
        run[query] = {hit["_id"]: hit["_score"] for hit in answer["hits"]["hits"]}
    return run


@pytest.mark.parametrize(
    ("index", "formula"),
    [("bm25", ranking.bm25()), ("leaves", EVERY_LEAF), ("primitives", EVERY_PRIMITIVE)],
    ids=["bm25", "leaves", "primitives"],
)
def test_the_engine_gives_our_scores_on_short_documents(port, index, formula, texts):
    documents, queries, qrels = texts
    documents = {**documents, "a": "The Wings of CAFÉS", "b": "winged हिन्दी 検索 flying-boats"}
    queries, qrels = {**queries, "q": "the café's wing, हिन्दी 索 flies"}, {**qrels, "q": {"a": 1}}
    collection = ranking.Collection.from_texts(documents, queries, qrels)
    run = engine_run(port, index, formula, collection, documents, queries)
    for query, scores in ranking.rank(formula, collection).items():
        assert run[query] == pytest.approx(scores, rel=1e-6)
    assert run["q"].keys() == {"a", "b"}


def test_long_documents_get_the_lengths_that_we_predict(port):
    lengths = np.unique(np.geomspace(1, 5000, 150).astype(int))
    documents, queries = {str(n): "wing" + " heat" * (n - 1) for n in lengths}, {"q": "wing"}
    collection = ranking.Collection.from_texts(documents, queries, {"q": ["1"]})
    scores = engine_run(port, "long", "x", collection, documents, queries)["q"]
    assert scores == pytest.approx(
        ranking.rank("x", collection.with_lucene_lengths())["q"], rel=1e-6
    )
    assert scores != pytest.approx(ranking.rank("x", collection)["q"], rel=1e-3)
