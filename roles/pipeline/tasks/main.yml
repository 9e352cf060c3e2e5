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

- name: Give a new host the cluster's job user
  ansible.builtin.include_tasks: newcomer.yml
  when: __verify_access.is_newcomer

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

    - name: Pick up after a run that was cut short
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

    - name: Find out what the switch would change, and whether the host can make it
      rankzero.stack.activate:
        own: "{{ __pipeline_own }}"
        members: "{{ __pipeline_plan.members }}"
        public_keys: "{{ __pipeline_public_keys }}"
        run: "{{ __pipeline_plan.run }}"
        state: "{{ 'confirmed' if __pipeline_settings.switch else 'tried' }}"
      register: __pipeline_rehearsal
      when: not __pipeline_plan.report_only

    - name: Switch everywhere if any host would change # noqa: run-once[task]
      ansible.builtin.set_fact:
        __pipeline_switches: >-
          {{ ansible_play_batch | map('extract', hostvars, '__pipeline_rehearsal')
             | map(attribute='would_change', default=false) is any }}
      run_once: true

    - name: Verify and prove what is in place
      ansible.builtin.import_role:
        name: rankzero.stack.verify
        tasks_from: checks.yml
      vars:
        verify_stage: site
      when: __pipeline_acts and not __pipeline_switches | default(false)

    - name: Prove first, then switch as one
      ansible.builtin.include_tasks: switch.yml
      when: __pipeline_switches
  always:
    - name: Sum up, and write the report # noqa: run-once[task]
      rankzero.stack.report:
        playbook: site
        settings: "{{ __pipeline_settings }}"
      run_once: true
      when: __pipeline_acts
      tags: always
