---
# The members role imports this too. It has no new generation, so it sets __pipeline_checks to false.
# No task that can fail has run_once here: after such a failure, Ansible skips `always` on all the other hosts.
- name: Pass over the switch if no host would change
  ansible.builtin.meta: end_role
  when: not __pipeline_switches

- name: Switch between your own tasks
  block:
    - name: Run your tasks for the time before the switch
      ansible.builtin.include_tasks: "{{ __pipeline_settings.before_switch }}"
      when: __pipeline_settings.before_switch | length > 0

    - name: Go back everywhere unless every host gets through
      block:
        - name: Set the new generation up as a trial, beside what the users have
          rankzero.stack.activate:
            <<: &host
              plan: "{{ __pipeline_host_plan }}"
              members: "{{ __pipeline_plan.members }}"
              public_keys: "{{ __pipeline_public_keys }}"
              run: "{{ __pipeline_plan.run }}"
            state: tried
          when: __pipeline_checks

        - name: Check the trial, and prove it with ranks on every host
          ansible.builtin.include_role:
            name: rankzero.stack.verify
            tasks_from: checks.yml
          vars:
            __verify_settings: "{{ __pipeline_settings }}"
            __verify_stage: trial
          when: __pipeline_checks
          tags: verify

        - name: Confirm that the host can still switch
          rankzero.stack.activate:
            <<: *host
            state: confirmed
          when: __pipeline_checks # which have taken a while

        # One call, so that no host is ever without an MPI.
        - name: Purge the conflicts into the quarantine, and activate the generation
          rankzero.stack.activate:
            <<: *host
            state: switched
          register: __pipeline_switch
          when: __pipeline_steps.purge
          tags: purge

        - name: Or only activate it, if the tag purge is skipped
          rankzero.stack.activate:
            <<: *host
            state: switched
          register: __pipeline_activation
          when: not __pipeline_steps.purge
          tags: activate

        - name: Check the loader again, and run the C allreduce as users now would
          ansible.builtin.include_role:
            name: rankzero.stack.verify
            tasks_from: checks.yml
          vars:
            __verify_settings: "{{ __pipeline_settings }}"
            __verify_stage: switched
          when: __pipeline_checks
          tags: verify

        - name: Note that every host got through # noqa: run-once[task]
          ansible.builtin.set_fact:
            __pipeline_passed_run: "{{ __pipeline_plan.run }}"
          run_once: true
      always:
        - name: Go back to what the users had
          rankzero.stack.conclude:
            prefix: "{{ __pipeline_settings.prefix }}"
            run: "{{ __pipeline_plan.run }}"
            state: undone
          when: __pipeline_passed_run | default('') != __pipeline_plan.run

    - name: Keep the switch
      rankzero.stack.conclude:
        prefix: "{{ __pipeline_settings.prefix }}"
        run: "{{ __pipeline_plan.run }}"
        state: kept
        is_open: "{{ (__pipeline_switch if __pipeline_steps.purge else __pipeline_activation).is_open }}"
  always:
    - name: Run your tasks for the time after the switch
      ansible.builtin.include_tasks: "{{ __pipeline_settings.after_switch }}"
      vars:
        pipeline_switched: "{{ __pipeline_passed_run | default('') == __pipeline_plan.run }}"
      when: __pipeline_settings.after_switch | length > 0
