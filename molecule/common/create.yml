---
- name: Start the fleet
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start the scenario's polluted containers
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, molecule-up]
        chdir: "{{ playbook_dir }}/../.."
      changed_when: true
