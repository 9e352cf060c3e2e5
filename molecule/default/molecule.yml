---
# Two polluted containers, reached over ssh as an ordinary user with sudo, taken through site with its defaults.
prerun: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/.lab/fleets/molecule/inventory.json
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/.lab/collections
    ANSIBLE_PIPELINING: "true"
    ANSIBLE_DISPLAY_SKIPPED_HOSTS: "false"
scenario:
  test_sequence: [destroy, create, prepare, converge, idempotence, verify, destroy]
verifier:
  name: testinfra
  options:
    c: ${MOLECULE_PROJECT_DIRECTORY}/pyproject.toml
    m: not long
