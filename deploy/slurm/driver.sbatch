#!/usr/bin/env bash
# Runs a study's driver as a small job, for clusters that allow no long process on a login node.
# The driver submits the workers' jobs itself. From the environment in which gdm is installed:
#
#     sbatch driver.sbatch [STUDY [OPTIONS OF gdm run]]
#
# If the job runs out of time, submit it again: finished work is kept.

#SBATCH --job-name=gdm-driver
#SBATCH --cpus-per-task=2
#SBATCH --mem=8G
#SBATCH --time=24:00:00
#SBATCH --output=gdm-%j.log
# Interrupt the driver two minutes before the limit, so that it cancels its workers' jobs.
#SBATCH --signal=B:INT@120

exec gdm run "${@:-study.toml}"
