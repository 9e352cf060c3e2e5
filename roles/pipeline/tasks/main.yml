---
- name: Check the variables, the connection and sudo
  rankzero.stack.settings:
    remember: "{{ pipeline_adding is not none }}"
  become: true
  any_errors_fatal: true
  register: __pipeline_access

- name: Work as root if need be, and stop everywhere if one host fails
  become: "{{ __pipeline_access.become }}"
  any_errors_fatal: true
  block:
    - name: Check the security groups and zones of EC2 instances # noqa: run-once[task]
      rankzero.stack.ec2_check:
        port_range: "{{ __pipeline_access.settings.port_range }}"
      become: false
      run_once: true
      when: "'aws_ec2' in groups"

    - name: Inspect
      ansible.builtin.import_tasks: inspect.yml

    - name: Pick up after a run that was killed
      ansible.builtin.include_tasks: resume.yml
      when:
        - __pipeline_host.facts.interrupted
        - not ansible_check_mode
        - __pipeline_access.settings.conflicts != 'report'

    - name: Plan # noqa: run-once[task]
      rankzero.stack.plan:
        given: "{{ ansible_play_batch | map('extract', hostvars, ['__pipeline_access', 'given']) }}"
        facts: "{{ ansible_play_batch | map('extract', hostvars, ['__pipeline_host', 'facts']) }}"
        adding: "{{ pipeline_adding }}"
        purge: "{{ pipeline_purge }}"
      run_once: true
      register: __pipeline_plan

    - name: Build and install the stack beside what the host has
      ansible.builtin.import_tasks: realise.yml
      when: not __pipeline_plan.report_only

    - name: Switch to it
      ansible.builtin.import_tasks: switch.yml
      when: not __pipeline_plan.report_only

- name: Verify and prove
  ansible.builtin.import_role:
    name: rankzero.stack.verify
  when: not (ansible_check_mode or __pipeline_plan.report_only | default(false)) # there is no plan under --tags proof
