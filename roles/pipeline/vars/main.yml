---
# The other roles' steps read these too, when the pipeline includes them.
__pipeline_steps: "{{ __pipeline_access.steps }}"
__pipeline_settings: "{{ __pipeline_resolved.settings }}"
__pipeline_host_plan: "{{ __pipeline_plan.hosts[inventory_hostname] }}"
__pipeline_work: "{{ __pipeline_host_plan.work }}"
__pipeline_only_looks: "{{ ansible_check_mode or __pipeline_settings.conflicts == 'report' }}"
__pipeline_may_change: "{{ not __pipeline_only_looks and (__pipeline_steps.build or __pipeline_steps.switch) }}"
__pipeline_installs: "{{ __pipeline_may_change and __pipeline_plan.has_work }}"
__pipeline_public_keys: "{{ __cluster_keys.public_keys if __pipeline_installs else {} }}"
