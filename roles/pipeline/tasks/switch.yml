---
# No task that can fail has run_once here: after such a failure, Ansible skips `always` on all the other hosts.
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

    - name: Check the trial's files, and what each built file loads
      rankzero.stack.stack_info:
        settings: "{{ __pipeline_trial_settings }}"
        stage: site
      register: __pipeline_stack

    - name: Check that the hosts have the same trial
      rankzero.stack.compare:
        views: "{{ ansible_play_batch | map('extract', hostvars, ['__pipeline_stack', 'view']) }}"
      when: __pipeline_leads

    - name: Prove the trial with ranks on every host
      rankzero.stack.proof:
        stacks: "{{ ansible_play_batch | map('extract', hostvars, ['__pipeline_stack', 'for_proof']) }}"
        settings: "{{ __pipeline_trial_settings }}"
      register: __pipeline_proof
      when: __pipeline_leads
      tags: proof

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

    - name: Run the C allreduce as users now would
      rankzero.stack.proof:
        stacks: "{{ ansible_play_batch | map('extract', hostvars, ['__pipeline_stack', 'for_proof']) }}"
        settings: "{{ __pipeline_settings }}"
        brief: true
      when: __pipeline_leads
      tags: proof

    - name: Note that every host got through # noqa: run-once[task] var-naming[no-role-prefix]
      ansible.builtin.set_fact:
        __pipeline_passed_run: "{{ __pipeline_plan.run }}"
        verify_proof: "{{ __pipeline_proof | default({}) }}"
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
