"""Pyomo model factories, one formulation a file."""

from slimpyomo.models import multilinear as multilinear  # the manual gives its path
from slimpyomo.models.any_of import any_of_ip
from slimpyomo.models.checklist import checklist_ip
from slimpyomo.models.convex_score import convex_score_mip
from slimpyomo.models.decision_list import decision_list_ip
from slimpyomo.models.likert import likert_minlp
from slimpyomo.models.max_average import max_average_ip
from slimpyomo.models.max_sum import max_sum_ip
from slimpyomo.models.ordinal import ordinal_mip
from slimpyomo.models.parts.slim_ranges import c0_range, positive_weight_range
from slimpyomo.models.pricing import pricing_ip
from slimpyomo.models.riskslim import riskslim_mip
from slimpyomo.models.rule_set import rule_set_ip
from slimpyomo.models.rule_set_hamming import rule_set_hamming_ip
from slimpyomo.models.slim import slim_ip
from slimpyomo.models.slim_binary import slim_binary_ip
from slimpyomo.models.survival import survival_mip

__all__ = [
    "any_of_ip",
    "c0_range",
    "checklist_ip",
    "convex_score_mip",
    "decision_list_ip",
    "likert_minlp",
    "max_average_ip",
    "max_sum_ip",
    "ordinal_mip",
    "positive_weight_range",
    "pricing_ip",
    "riskslim_mip",
    "rule_set_hamming_ip",
    "rule_set_ip",
    "slim_binary_ip",
    "slim_ip",
    "survival_mip",
]
