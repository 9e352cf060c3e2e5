---
# Copy this folder, put in your hosts, and run: ansible-playbook -i FOLDER rankzero.stack.site
mpi_cluster:
  hosts:
    # The names go into the hostfile and /etc/hosts: letters, digits, dots and hyphens.
    # ansible_host is only how Ansible connects. Ranks use the address of each host's own interface.
    node1:
      ansible_host: 203.0.113.11
    node2:
      ansible_host: 203.0.113.12
      # rankzero_interface: ens6  # the network that the hosts share, if it is not that of the default route
      # rankzero_slots: 4  # ranks on this host
  vars:
    ansible_user: ubuntu  # root, or a user with sudo
    ansible_python_interpreter: /usr/bin/python3
    # rankzero_user: trainer  # who starts jobs, if not the connecting user
    # rankzero_components: [protobuf, horovod, pytorch_mpi]  # [] is MPI alone
