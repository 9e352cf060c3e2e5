---
- name: Remove the fleet
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove the scenario's containers
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, molecule-down]
        chdir: "{{ playbook_dir }}/../.."
      changed_when: true
