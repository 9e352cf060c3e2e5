---
- name: Read the variables, and check the connection
  rankzero.stack.access:
    purpose: check
  any_errors_fatal: true
  register: __verify_access
  tags: always

- name: Resolve the settings, and check sudo
  rankzero.stack.settings:
    purpose: check
    access: "{{ __verify_access }}"
  become: true
  any_errors_fatal: true
  register: __verify_resolved
  tags: always

- name: Work as root if need be, and stop everywhere if one host fails
  become: "{{ __verify_resolved.become }}"
  any_errors_fatal: true
  tags: always
  block:
    - name: Check and prove
      ansible.builtin.import_tasks: checks.yml
      vars:
        __verify_settings: "{{ __verify_resolved.settings }}"
        __verify_stage: verify
  always:
    - name: Sum up, and write the report # noqa: run-once[task]
      rankzero.stack.report:
        playbook: verify
        settings: "{{ __verify_resolved.settings }}"
      run_once: true
      when: not ansible_check_mode
