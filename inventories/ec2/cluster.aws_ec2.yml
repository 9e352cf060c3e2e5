---
# The running instances whose tag rankzero-cluster has the value of RANKZERO_CLUSTER. See docs/ec2.md.
# The plugin reads only files whose names end in aws_ec2.yml.
plugin: amazon.aws.aws_ec2
regions:
  - "{{ lookup('ansible.builtin.env', 'AWS_REGION') or lookup('ansible.builtin.env', 'AWS_DEFAULT_REGION')
        or undef(hint='Set AWS_REGION to the region of the instances.') }}"
filters:
  instance-state-name: running
  tag:rankzero-cluster: "{{ lookup('ansible.builtin.env', 'RANKZERO_CLUSTER')
                            or undef(hint='Set RANKZERO_CLUSTER to the value of the tag rankzero-cluster.') }}"

# These names go into the hostfile. A Name tag need be neither unique nor a host name.
hostnames:
  - instance-id
# Without a prefix, the variable `tags` collides with Ansible's keyword.
hostvars_prefix: aws_
strict: true

compose:
  # amazon.aws 11.2 renamed tags to ec2_tags.
  ec2_user: (aws_ec2_tags | default(aws_tags))['rankzero-user'] | default('ubuntu')
groups:
  mpi_cluster: true
  efa: aws_network_interfaces | map(attribute='interface_type', default='') | select('in', ['efa', 'efa-only']) is any
keyed_groups:
  - key: aws_architecture
    prefix: arch
  - key: aws_instance_type
    prefix: type
  - key: aws_placement.availability_zone
    prefix: zone
