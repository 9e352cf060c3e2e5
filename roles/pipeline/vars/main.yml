---
__pipeline_settings: "{{ __verify_access.settings }}"
__pipeline_trial_settings: "{{ __pipeline_settings | combine({'switch': false}) }}"
__pipeline_leads: "{{ inventory_hostname == ansible_play_batch[0] }}"
__pipeline_own: "{{ __pipeline_plan.hosts[inventory_hostname] }}"
__pipeline_public_keys: "{{ __pipeline_keys.public_keys if __pipeline_plan.has_work else {} }}"
# There is no plan under --tags proof, or after an early failure.
__pipeline_acts: "{{ not (ansible_check_mode or __pipeline_plan.report_only | default(false)) }}"
