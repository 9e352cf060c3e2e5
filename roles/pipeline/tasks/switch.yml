---
- name: Collect the hosts' public keys # noqa: run-once[task]
  ansible.builtin.set_fact:
    __pipeline_keys: "{{ dict(ansible_play_batch | zip(__pipeline_key_list)) }}"
  vars:
    __pipeline_key_list: "{{ ansible_play_batch | map('extract', hostvars, ['__pipeline_prepared', 'public_key']) }}"
  run_once: true

- name: Purge the conflicts into the quarantine, and activate the generation
  rankzero.stack.switch:
    removals: "{{ __pipeline_own.removals }}"
    entries: "{{ __pipeline_plan | rankzero.stack.activation_entries(inventory_hostname, __pipeline_keys) }}"
    expect: "{{ __pipeline_own.expect }}"
    private: "{{ __pipeline_settings.activation != 'system' }}"
  register: __pipeline_switched

- name: Say what the switch had to leave
  ansible.builtin.debug:
    msg: "{{ __pipeline_switched.remarks }}"
  when: __pipeline_switched.remarks | length > 0

- name: Refresh the loader cache if it is stale
  rankzero.stack.ldconfig:
  when: __pipeline_settings.activation == 'system'
