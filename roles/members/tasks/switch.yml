---
- name: Go back everywhere unless every host gets through
  block:
    - name: Confirm that the host can switch
      rankzero.stack.activate:
        <<: &share
          own: "{{ __members_plan.hosts[inventory_hostname] }}"
          members: "{{ __members_plan.members }}"
          public_keys: "{{ __members_keys.public_keys }}"
          run: "{{ __members_plan.run }}"
        state: confirmed
      when: not ansible_check_mode

    - name: Put the generation, the trust, the names and the hostfile in place
      rankzero.stack.activate:
        <<: *share
        state: switched
      register: __members_switch

    - name: Note that every host got through # noqa: run-once[task]
      ansible.builtin.set_fact:
        __members_passed_run: "{{ __members_plan.run }}"
      run_once: true
  always:
    - name: Go back to what the users had
      rankzero.stack.conclude:
        prefix: "{{ __members_access.settings.prefix }}"
        run: "{{ __members_plan.run }}"
        state: undone
      when: __members_passed_run | default('') != __members_plan.run and not ansible_check_mode

- name: Keep the switch
  rankzero.stack.conclude:
    prefix: "{{ __members_access.settings.prefix }}"
    run: "{{ __members_plan.run }}"
    state: kept
  when: __members_switch.is_open and not ansible_check_mode
