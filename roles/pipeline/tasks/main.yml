---
# It is registered under the verify role's name, since that role's checks end the run.
- name: Check the variables, the connection and sudo # noqa: var-naming[no-role-prefix]
  rankzero.stack.settings:
    remember: "{{ pipeline_adding is not none or ansible_run_tags | list == ['proof'] }}"
    follow_lock: true
  become: true
  any_errors_fatal: true
  register: __verify_access
  tags: always

- name: Work as root if need be, and stop everywhere if one host fails
  become: "{{ __verify_access.become }}"
  any_errors_fatal: true
  block:
    - name: Check the security groups and zones of EC2 instances # noqa: run-once[task]
      rankzero.stack.ec2_check:
        port_range: "{{ __pipeline_settings.port_range }}"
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
        - __pipeline_settings.conflicts != 'report'

    - name: Plan
      ansible.builtin.import_tasks: plan.yml

    - name: Make the conda environment, and plan with what it holds
      ansible.builtin.include_tasks: conda.yml
      when: __pipeline_plan.conda_envs | length > 0 and not ansible_check_mode

    - name: Build and install the stack beside what the host has
      ansible.builtin.include_tasks: realise.yml
      when: __pipeline_plan.has_work

    - name: Purge the conflicts into the quarantine, and activate the generation
      rankzero.stack.activate:
        own: "{{ __pipeline_own }}"
        members: "{{ __pipeline_plan.members }}"
        public_keys: "{{ __pipeline_keys.public_keys if __pipeline_plan.has_work else {} }}"
      when: not __pipeline_plan.report_only

    - name: Verify and prove
      ansible.builtin.import_role:
        name: rankzero.stack.verify
        tasks_from: checks.yml
      when: __pipeline_acts
  always:
    - name: Sum up, and write the report # noqa: run-once[task]
      rankzero.stack.report:
        playbook: site
        settings: "{{ __pipeline_settings }}"
      run_once: true
      when: __pipeline_acts
      tags: always
