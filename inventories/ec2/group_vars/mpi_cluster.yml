---
# How Ansible reaches the instances: public, private, bastion or ssm. Ranks always use the private addresses.
ec2_via: public
# ec2_bastion: ubuntu@bastion.example.com
# ec2_ssm_bucket: my-transfer-bucket

# Over SSM the connecting user is the agent's, so the job user has to be named.
rankzero_user: "{{ ec2_user }}"

# The rest follows from the above.
__ec2_addresses:
  public: "{{ aws_public_ip_address
              | default(undef(hint='This instance has no public address. Set ec2_via to private, bastion or ssm.')) }}"
  private: "{{ aws_private_ip_address }}"
  bastion: "{{ aws_private_ip_address }}"
  ssm: "{{ aws_instance_id }}"
ansible_host: "{{ __ec2_addresses[ec2_via] if ec2_via in __ec2_addresses
                  else undef(hint='Set ec2_via to public, private, bastion or ssm.') }}"
ansible_user: "{{ ec2_user }}"
ansible_connection: "{{ 'amazon.aws.aws_ssm' if ec2_via == 'ssm' else 'ssh' }}"
# EC2 hands an address on to other instances, so a host key is remembered under the instance's ID.
ansible_ssh_common_args: >-
  -o HostKeyAlias={{ aws_instance_id }} -o StrictHostKeyChecking=accept-new
  {{ '-o ProxyJump=' ~ ec2_bastion | quote if ec2_via == 'bastion' else '' }}
ansible_aws_ssm_instance_id: "{{ aws_instance_id }}"
# For each command as a whole. After the default of 60 s, an installation would be cut off and sent again.
ansible_aws_ssm_timeout: 3600
ansible_aws_ssm_region: "{{ aws_placement.region }}"
ansible_aws_ssm_bucket_name: "{{ ec2_ssm_bucket }}"
