---
- name: Examine each host, as root where sudo allows it
  rankzero.stack.doctor:
    user: "{{ rankzero_user | default(none) }}"
    prefix: "{{ rankzero_prefix | default('/opt/rankzero', true) }}"
  become: true
  register: __doctor_host

- name: Compare the hosts and report # noqa: run-once[task]
  rankzero.stack.doctor_report:
    hosts: "{{ ansible_play_batch }}"
    examinations: "{{ ansible_play_batch | map('extract', hostvars, ['__doctor_host', 'examination']) }}"
    file: "{{ rankzero_report | default(none) }}"
    store: "{{ rankzero_store | default(none) }}"
  run_once: true
  register: __doctor_fleet

- name: Fail the hosts that have an error
  ansible.builtin.fail:
    msg: "See the errors above: {{ __doctor_fleet.errors[inventory_hostname] | unique | join(', ') }}."
  when: __doctor_fleet.errors[inventory_hostname] | length > 0
