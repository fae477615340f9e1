"""SubTB and its neighbours, on spaces small enough to enumerate."""

import itertools
import math

import pytest
import torch

from moce.cogsense.model.inference import best_per_token
from moce.cogsense.training.gflownet import (
    accepts,
    anchors,
    interpolate,
    log_delta_at,
    log_flows,
    prefix_sums,
    subtb,
)

TOKENS, CAP = 3, 4
STRINGS = [s for n in range(CAP + 1) for s in itertools.product(range(TOKENS), repeat=n)]
INDEX = {string: at for at, string in enumerate(STRINGS)}
PATHS = [torch.tensor([INDEX[s[:t]] for t in range(len(s) + 1)]) for s in STRINGS]
CAPPED = torch.tensor([len(string) == CAP for string in STRINGS])


def loss(*trajectory):
    return subtb(log_flows(*trajectory))


def steps(logits, at):
    """The last column stops. At the cap it is the only choice."""
    path = PATHS[at]
    scores = logits[path].log_softmax(1)
    token_logps = scores[torch.arange(len(path) - 1), torch.tensor(STRINGS[at], dtype=torch.long)]
    return token_logps, scores[:, -1].masked_fill(CAPPED[path], 0)


def log_mass(logits):
    pairs = (steps(logits, at) for at in range(len(STRINGS)))
    return torch.stack(
        [token_logps.sum() + stop_logps[-1] for token_logps, stop_logps in pairs]
    ).detach()


def fit(rewards, stride, updates=300):
    """Off-policy, with a tenth of the strings drawn evenly."""
    torch.manual_seed(0)
    logits = torch.zeros(len(STRINGS), TOKENS + 1, requires_grad=True)
    optimizer = torch.optim.Adam([logits], betas=(0.8, 0.99))
    for update in range(updates):
        optimizer.param_groups[0]["lr"] = 0.2 * (1 - update / updates)
        if update % 10 == 0:
            shares = 0.9 * log_mass(logits).exp() + 0.1 / len(STRINGS)
        losses = []
        for at in torch.multinomial(shares, 32, replacement=True).tolist():
            places = anchors(len(STRINGS[at]), stride)
            losses.append(loss(rewards[PATHS[at][places]], *steps(logits, at), places))
        optimizer.zero_grad()
        torch.stack(losses).mean().backward()
        optimizer.step()
    return log_mass(logits).exp()


def test_a_worked_example():
    parts = map(torch.tensor, ([-2, -1, -0.5], [-1, -0.5], [-3, -2, -0.25]))
    assert loss(*parts) == pytest.approx(0.541667, abs=1e-5)


def test_it_equals_a_double_loop_and_ignores_a_constant_reward():
    torch.manual_seed(0)
    rewards, token_logps, stop_logps = torch.randn(7), torch.randn(6), torch.randn(7)
    gaps = [
        rewards[i] - stop_logps[i] + token_logps[i:j].sum() - rewards[j] + stop_logps[j]
        for i, j in itertools.combinations(range(7), 2)
    ]
    expected = sum(float(gap) ** 2 for gap in gaps) / len(gaps)
    for shift in (0, 5):
        assert loss(rewards + shift, token_logps, stop_logps) == pytest.approx(expected, 1e-4)
    assert loss(rewards[:1], token_logps[:0], stop_logps[:1]) == 0


def test_the_exact_policy_has_no_loss_unless_rewards_are_interpolated():
    torch.manual_seed(1)
    rewards = torch.randn(len(STRINGS), dtype=torch.float64)
    logits, flows = torch.zeros(len(STRINGS), TOKENS + 1, dtype=torch.float64), {}
    for at, string in reversed(list(enumerate(STRINGS))):
        onward = [flows.get((*string, token), -math.inf) for token in range(TOKENS)]
        logits[at] = torch.tensor([*onward, rewards[at]], dtype=torch.float64)
        flows[string] = float(logits[at].logsumexp(0))
    biased = 0
    for at, string in enumerate(STRINGS):
        own, places = rewards[PATHS[at]], anchors(len(string), 3)
        assert loss(own, *steps(logits, at)) < 1e-10
        assert loss(own[places], *steps(logits, at), places) < 1e-10
        biased += loss(interpolate(own[places], places), *steps(logits, at)) / len(STRINGS)
    assert biased > 0.1


@pytest.mark.parametrize("stride", [1, 3])
def test_the_trained_sampler_draws_by_reward(stride):
    rewards = torch.randn(len(STRINGS), generator=torch.Generator().manual_seed(stride))
    target = rewards.softmax(0)
    untrained = log_mass(torch.zeros(len(STRINGS), TOKENS + 1)).exp()
    assert (untrained - target).abs().sum() / 2 > 0.4
    assert (fit(rewards, stride) - target).abs().sum() / 2 < 0.01


def test_only_a_group_can_balance_rationales_of_one_line():
    rewards, logits = torch.tensor([0.0, -1, -3]), torch.zeros(3, requires_grad=True)
    optimizer = torch.optim.SGD([logits], 0.2)
    for _ in range(50):
        lines = zip(rewards[:, None], logits.log_softmax(0)[:, None], strict=True)
        flows = [log_flows(reward, logp, torch.zeros(2), [1]) for reward, logp in lines]
        assert not any(map(subtb, flows))
        optimizer.zero_grad()
        subtb(torch.cat(flows)).backward()
        optimizer.step()
    torch.testing.assert_close(logits.softmax(0), rewards.softmax(0), atol=1e-4, rtol=0)


def test_without_a_prior_mass_collects_at_the_cap():
    assert fit(torch.zeros(len(STRINGS)), 1, 150)[CAPPED].sum() == pytest.approx(81 / 121, abs=0.01)
    prior = log_mass(torch.randn(len(STRINGS), 4, generator=torch.Generator().manual_seed(0)))
    assert (fit(prior, 1) - prior.exp()).abs().sum() / 2 < 0.01


def test_anchors_and_interpolation():
    assert [anchors(n, 4) for n in (0, 3, 8, 9)] == [[0], [0, 3], [0, 4, 8], [0, 4, 8, 9]]
    dense = torch.tensor([3.0, -1, 2])
    assert interpolate(dense, anchors(2, 1)).tolist() == dense.tolist()
    assert interpolate(dense, [0, 4, 5]).tolist() == [3, 2, 1, 0, -1, 2]
    assert prefix_sums(dense).tolist() == [0, 3, 2, 4]


def test_the_filter_takes_ties_and_tightens():
    assert [round(math.exp(log_delta_at(s, 0.1, 50)), 2) for s in (0, 25, 50, 99)] == [
        0.1,
        0.55,
        1,
        1,
    ]
    assert (
        accepts(-3, -3, 0) and accepts(-4, -3, log_delta_at(0, 0.1, 50)) and not accepts(-4, -3, 0)
    )


def test_equation_11_prefers_a_long_doubtful_rationale():
    assert best_per_token(torch.tensor([-0.1, -0.5]), [10, 100]) == 1
