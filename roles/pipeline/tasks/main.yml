---
# The steps depend on each other, so all have the tag always. The first task works out which of them the tags choose.
- name: Read the variables, and check the connection
  rankzero.stack.access:
    purpose: site
  any_errors_fatal: true
  register: __pipeline_access
  tags: always

- name: Resolve the settings, and check sudo
  rankzero.stack.settings:
    purpose: site
    access: "{{ __pipeline_access }}"
  become: true
  any_errors_fatal: true
  register: __pipeline_resolved
  when: __pipeline_steps.any
  tags: always

- name: Work as root if need be, and stop everywhere if one host fails
  become: "{{ __pipeline_resolved.become | default(false) }}"
  any_errors_fatal: true
  when: __pipeline_steps.any
  tags: always
  block:
    - name: Inspect and plan
      when: __pipeline_steps.plan
      tags: plan
      block:
        - name: Check the security groups and zones of EC2 instances # noqa: run-once[task]
          rankzero.stack.ec2_check:
            port_range: "{{ __pipeline_settings.port_range }}"
          become: false
          run_once: true
          when: "'aws_ec2' in groups"

        - name: Inspect
          ansible.builtin.import_tasks: inspect.yml

        - name: Pick up after a run that was cut short
          ansible.builtin.include_tasks: resume.yml
          when: __pipeline_host.facts.interrupted and __pipeline_may_change

        - name: Plan
          ansible.builtin.import_tasks: plan.yml

    # Imported as a role, so that --list-tasks shows its steps and one `end_role` can pass over all of them.
    - name: Build and install the stack beside what the hosts have
      ansible.builtin.import_role:
        name: rankzero.stack.pipeline
        tasks_from: install.yml

    - name: Rehearse the switch
      ansible.builtin.import_tasks: rehearse.yml

    - name: Prove first, then switch as one
      ansible.builtin.import_role:
        name: rankzero.stack.pipeline
        tasks_from: switch.yml
      vars:
        __pipeline_checks: "{{ __pipeline_steps.verify }}"

    - name: With nothing to switch, check and prove what is in place
      ansible.builtin.import_role:
        name: rankzero.stack.verify
        tasks_from: unchanged.yml
      vars:
        __verify_is_due: "{{ __pipeline_steps.verify and not (__pipeline_only_looks or __pipeline_switches) }}"
        __verify_settings: "{{ __pipeline_settings }}"
        __verify_stage: "{{ 'unchanged' if __pipeline_steps.switch else 'verify' }}"
  always:
    - name: Sum up, and write the report # noqa: run-once[task]
      rankzero.stack.report:
        playbook: site
        settings: "{{ __pipeline_settings }}"
      run_once: true
      when: not __pipeline_only_looks and (__pipeline_steps.switch or __pipeline_steps.verify)
