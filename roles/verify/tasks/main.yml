---
- name: Check the variables, the connection and sudo
  rankzero.stack.settings:
    remember: true
  become: true
  any_errors_fatal: true
  register: __verify_access
  tags: always

- name: Work as root if need be, and stop everywhere if one host fails
  become: "{{ __verify_access.become }}"
  any_errors_fatal: true
  block:
    - name: Check and prove
      ansible.builtin.import_tasks: checks.yml
  always:
    - name: Sum up, and write the report # noqa: run-once[task]
      rankzero.stack.report:
        playbook: verify
        settings: "{{ __verify_access.settings }}"
      run_once: true
      when: not ansible_check_mode
      tags: always
