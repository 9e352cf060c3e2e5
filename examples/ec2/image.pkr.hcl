# Bakes the stack into an AMI by running user-data.sh, which holds the stack's variables. See docs/ec2.md.
packer {
  required_plugins {
    amazon = {
      source  = "github.com/hashicorp/amazon"
      version = "~> 1"
    }
  }
}

variable "source_ami" {
  type        = string
  description = "An Ubuntu 24.04 image. For GPUs, one with the NVIDIA driver, such as a Deep Learning Base AMI."
}

variable "collection" {
  type        = string
  description = "The archive that `ansible-galaxy collection build` made."
}

variable "instance_type" {
  type        = string
  default     = "c6i.4xlarge"
  description = "The builder. It needs the fleet's architecture, and no GPU."
}

source "amazon-ebs" "stack" {
  ami_name      = "rankzero-${formatdate("YYYYMMDD-hhmmss", timestamp())}"
  source_ami    = var.source_ami
  instance_type = var.instance_type
  ssh_username  = "ubuntu"

  ssh_clear_authorized_keys = true

  launch_block_device_mappings {
    device_name           = "/dev/sda1"
    volume_size           = 150
    volume_type           = "gp3"
    delete_on_termination = true
  }
}

build {
  sources = ["source.amazon-ebs.stack"]

  provisioner "shell" {
    inline           = ["cloud-init status --wait"]
    valid_exit_codes = [0, 2] # 2: it has ended, with warnings
  }

  provisioner "file" {
    source      = var.collection
    destination = "/tmp/rankzero-stack.tar.gz"
  }

  provisioner "shell" {
    script          = "${path.root}/user-data.sh"
    execute_command = "sudo env COLLECTION=/tmp/rankzero-stack.tar.gz bash '{{ .Path }}'"
  }
}
