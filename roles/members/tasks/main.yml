---
- name: Check the variables, the connection and sudo
  rankzero.stack.settings:
    remember: true
    may_be_lost: "{{ not members_roll_back }}"
  become: true
  any_errors_fatal: true
  register: __members_access

- name: Refuse a cluster of nobody # noqa: run-once[task]
  ansible.builtin.fail:
    msg: |-
      localhost: No host answers.
        Cause:  ssh reached none of the hosts in this run.
        Remedy: Check the controller's network, and the inventory's addresses and user.
  run_once: true
  any_errors_fatal: true
  when: ansible_play_batch | map('extract', hostvars, ['__members_access', 'lost']) is all

- name: Go on without the hosts that do not answer
  ansible.builtin.meta: end_host
  when: __members_access.lost

- name: Work as root if need be, and stop everywhere if one host fails
  become: "{{ __members_access.become }}"
  any_errors_fatal: true
  block:
    - name: Read the host's receipt, address and keys
      ansible.builtin.import_tasks: inspect.yml

    - name: Pick up after a run that was cut short
      ansible.builtin.include_tasks: resume.yml
      when: __members_host.facts.interrupted and not ansible_check_mode

    - name: Plan # noqa: run-once[task]
      rankzero.stack.recall:
        given: "{{ ansible_play_batch | map('extract', hostvars, ['__members_access', 'given']) }}"
        facts: "{{ ansible_play_batch | map('extract', hostvars, ['__members_host', 'facts']) }}"
        rolls_back: "{{ members_roll_back }}"
      run_once: true
      register: __members_plan

    - name: Make an ssh key where there is none
      rankzero.stack.prepare:
        own: "{{ __members_plan.hosts[inventory_hostname] }}"
      register: __members_prepared

    - name: Collect the hosts' public keys # noqa: run-once[task]
      rankzero.stack.keys:
        prepared: "{{ ansible_play_batch | map('extract', hostvars, ['__members_prepared', 'public_key']) }}"
        writers: "{{ __members_plan.writers }}"
      run_once: true
      register: __members_keys

    - name: Switch as one
      ansible.builtin.import_tasks: switch.yml
