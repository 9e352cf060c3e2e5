---
- name: Find out what the switch would change, and whether the host can make it
  rankzero.stack.activate:
    plan: "{{ __pipeline_host_plan }}"
    members: "{{ __pipeline_plan.members }}"
    public_keys: "{{ __pipeline_public_keys }}"
    run: "{{ __pipeline_plan.run }}"
    state: "{{ 'rehearsed' if __pipeline_settings.switch else 'only_tried' }}"
  register: __pipeline_rehearsal
  when: __pipeline_steps.switch and not __pipeline_plan.report_only | default(false)

- name: Switch everywhere if any host would change # noqa: run-once[task]
  ansible.builtin.set_fact:
    __pipeline_switches: >-
      {{ ansible_play_batch | map('extract', hostvars, '__pipeline_rehearsal')
         | map(attribute='would_change', default=false) is any }}
  run_once: true
