#!/usr/bin/env bash
# Install OpenSearch from conda-forge into DIR, for tests/ranking/test_opensearch.py:
#
#     .ci/opensearch.sh DIR && JAXSTRIJOV_OPENSEARCH=DIR pytest tests/ranking/test_opensearch.py
#
# The test starts and stops its own server. OpenSearch refuses to run as root, so under root the
# test runs it as nobody, who must be able to reach DIR.
set -euo pipefail

prefix=${1:?usage: .ci/opensearch.sh DIR}
if [[ ! -x $prefix/libexec/opensearch/bin/opensearch ]]; then
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
        'opensearch=3'
fi
# The package leaves out this empty folder, without which the server does not start.
mkdir -p "$prefix/libexec/opensearch/plugins"
chmod -R a+rX "$prefix"
