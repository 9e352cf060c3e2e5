---
- name: Go back everywhere unless every host gets through
  block:
    - name: Set the new generation up as a trial, beside what the users have
      rankzero.stack.activate:
        <<: &share
          own: "{{ __pipeline_own }}"
          members: "{{ __pipeline_plan.members }}"
          public_keys: "{{ __pipeline_public_keys }}"
          run: "{{ __pipeline_plan.run }}"
        state: tried

    - name: Verify and prove the trial
      ansible.builtin.import_role:
        name: rankzero.stack.verify
        tasks_from: checks.yml
      vars:
        verify_stage: site
        verify_trial: true

    - name: Confirm that the host can still switch
      rankzero.stack.activate:
        <<: *share
        state: confirmed

    - name: Purge the conflicts into the quarantine, and activate the generation
      rankzero.stack.activate:
        <<: *share
        state: switched
      register: __pipeline_switch

    - name: Check the shells, the loader cache and what each built file loads, after the switch
      rankzero.stack.stack_info:
        settings: "{{ __pipeline_settings }}"
        stage: switched
      register: __pipeline_stack

    - name: Run the C allreduce as users now would # noqa: run-once[task]
      rankzero.stack.proof:
        stacks: "{{ ansible_play_batch | map('extract', hostvars, ['__pipeline_stack', 'for_proof']) }}"
        settings: "{{ __pipeline_settings }}"
        brief: true
      run_once: true
      tags: proof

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
    is_open: "{{ __pipeline_switch.is_open }}"
