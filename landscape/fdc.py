"""The probe of the first population, which sets the early crossover bias."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import spearmanr

from genomes.distance import distance
from genomes.genome import Genome
from landscape.points import Point

ACCURACY_POWER = 2.0
COST_POWER = 0.2
COMPLEXITY_POWER = 0.2
TYPICAL_COMPLEXITY = 10
LARGEST_BIAS = 0.2


def preference(point: Point, typical_cost: float) -> float:
    """TCP-MCP's equation 4. Where models are free, cost plays no part."""
    cost = max(point.cost / typical_cost, 1e-3) if typical_cost else 1.0
    complexity = 1 + point.complexity / TYPICAL_COMPLEXITY
    return float(point.accuracy**ACCURACY_POWER / (cost**COST_POWER * complexity**COMPLEXITY_POWER))


def fitness_distance_correlation(genomes: Sequence[Genome], points: Sequence[Point]) -> float:
    """Equation 5: negative when better teams lie nearer the best, and 0 when nothing varies."""
    typical_cost = float(np.median([point.cost for point in points]))
    scores = [preference(point, typical_cost) for point in points]
    best = genomes[int(np.argmax(scores))]
    distances = [distance(genome, best) for genome in genomes]
    # With two teams the correlation is -1 whatever the landscape.
    if len(points) < 3 or len(set(scores)) == 1 or len(set(distances)) == 1:
        return 0.0
    return float(spearmanr(scores, distances).statistic)


def crossover_bias(fdc: float) -> float:
    """What to add to the early crossover rate: recombining pays where good teams are alike."""
    return -LARGEST_BIAS * fdc
