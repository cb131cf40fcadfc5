# ruff: noqa  # MOVED
from memwatchd.cli.doctor.agents import check_agent as check_agent
from memwatchd.cli.doctor.agents import check_agents as check_agents
