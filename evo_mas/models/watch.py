from evo_mas.models.call import REJECTED as REJECTED
