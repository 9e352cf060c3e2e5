#!/bin/bash
# Installs the stack on the machine that runs this, with no controller and no cluster: as user data of a spot or
# autoscaled node, or on a machine that is to become an image.
# For Ubuntu 24.04 and Debian 12 or later: Ansible needs Python 3.11. Arguments go to ansible-playbook.
set -euo pipefail

# A file or an https address of the archive that `ansible-galaxy collection build` makes.
collection=${COLLECTION:-https://example.com/rankzero-stack.tar.gz}
# To install from a lock file and build nothing: its https address, and that of the store (https:// or s3://).
lock=${LOCK:-}
store=${STORE:-}

# cloud-init sets none of these.
export HOME=/root LC_ALL=C.UTF-8 DEBIAN_FRONTEND=noninteractive
work=$(mktemp --directory --tmpdir=/var/tmp)
trap 'rm -rf "$work"' EXIT

cat >"$work/variables.yml" <<'END'
rankzero_user: ubuntu
rankzero_join: false
END
[ -n "$lock" ] || cat >>"$work/variables.yml" <<'END'
# Give `site` the same values on the launched fleet.
rankzero_accelerator: cuda
rankzero_gpu_architectures: ["8.0", "9.0"]
# For instances with EFA:
# rankzero_mpi: existing
# rankzero_mpi_prefix: /opt/amazon/openmpi
END

apt-get update
apt-get install --yes --option DPkg::Lock::Timeout=300 python3-venv
python3 -m venv "$work/ansible"
"$work/ansible/bin/pip" install 'ansible-core>=2.19'
[[ $store != s3:* ]] || "$work/ansible/bin/pip" install boto3
if [ -n "$lock" ]; then
    python3 -c 'import sys, urllib.request as web; web.urlretrieve(*sys.argv[1:])' "$lock" "$work/stack.lock"
    export SPOT_STORE=$store
    cat >>"$work/variables.yml" <<END
rankzero_lock: $work/stack.lock
rankzero_store_url: "{{ lookup('env', 'SPOT_STORE') }}"
END
fi
export ANSIBLE_COLLECTIONS_PATH=$work/collections
"$work/ansible/bin/ansible-galaxy" collection install "$collection"
"$work/ansible/bin/ansible-playbook" rankzero.stack.site --skip-tags proof \
    --inventory "$work/collections/ansible_collections/rankzero/stack/inventories/local" \
    --extra-vars "@$work/variables.yml" --extra-vars "rankzero_store=$work/store" "$@"
