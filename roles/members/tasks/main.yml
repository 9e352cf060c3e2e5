---
# The results have the pipeline's names, since its tasks prepare and switch the hosts.
- name: Read the variables, and check the connection # noqa: var-naming[no-role-prefix]
  rankzero.stack.access:
    purpose: "{{ __members_purpose }}"
  any_errors_fatal: true
  register: __pipeline_access

- name: Refuse a cluster of nobody # noqa: run-once[task]
  ansible.builtin.fail:
    msg: |-
      localhost: No host answers.
        Cause:  ssh reached none of the hosts in this run.
        Remedy: Check the controller's network, and the inventory's addresses and user.
  run_once: true
  any_errors_fatal: true
  when: ansible_play_batch | map('extract', hostvars, ['__pipeline_access', 'is_lost']) is all

- name: Go on without the hosts that do not answer
  ansible.builtin.meta: end_host
  when: __pipeline_access.is_lost

- name: Resolve the settings, and check sudo # noqa: var-naming[no-role-prefix]
  rankzero.stack.settings:
    purpose: "{{ __members_purpose }}"
    access: "{{ __pipeline_access }}"
  become: true
  any_errors_fatal: true
  register: __pipeline_resolved

- name: Work as root if need be, and stop everywhere if one host fails
  become: "{{ __pipeline_resolved.become }}"
  any_errors_fatal: true
  block:
    - name: Read the host's receipt, address and keys
      ansible.builtin.import_role:
        name: rankzero.stack.pipeline
        tasks_from: inspect.yml
        public: true

    - name: Pick up after a run that was cut short
      ansible.builtin.include_role:
        name: rankzero.stack.pipeline
        tasks_from: resume.yml
      when: __pipeline_host.facts.interrupted and not ansible_check_mode

    - name: Plan from the receipts # noqa: run-once[task] var-naming[no-role-prefix]
      rankzero.stack.plan_from_receipts:
        settings: "{{ ansible_play_batch | map('extract', hostvars, ['__pipeline_resolved', 'settings']) }}"
        facts: "{{ ansible_play_batch | map('extract', hostvars, ['__pipeline_host', 'facts']) }}"
        rolls_back: "{{ members_roll_back }}"
      run_once: true
      register: __pipeline_plan

    - name: Make an ssh key where there is none
      ansible.builtin.import_role:
        name: rankzero.stack.cluster
        tasks_from: prepare.yml

    - name: Find out what would change
      ansible.builtin.import_role:
        name: rankzero.stack.pipeline
        tasks_from: rehearse.yml
      vars: &keys
        __pipeline_public_keys: "{{ __cluster_keys.public_keys }}"

    - name: Put the generation, the trust, the names and the hostfile in place, on all hosts or none
      ansible.builtin.import_role:
        name: rankzero.stack.pipeline
        tasks_from: switch.yml
      vars:
        <<: *keys
        __pipeline_checks: false
