import torch
from peft import LoraConfig, get_peft_model

from training.eight_bits import use_eight_bits


def test_outputs_and_gradients_are_nearly_those_of_float32():
    torch.manual_seed(0)
    layers = torch.nn.Sequential(torch.nn.Linear(64, 96), torch.nn.GELU(), torch.nn.Linear(96, 64, bias=False))
    model = get_peft_model(layers, LoraConfig(r=4, lora_alpha=12, target_modules=["0", "2"], init_lora_weights=False))
    x, wanted = torch.randn(2, 3, 7, 64)
    # Real activations have such outliers.
    x[..., 5] *= 20

    def results():
        output = model(x)
        adapter = [weight for weight in model.parameters() if weight.requires_grad]
        return [output, *torch.autograd.grad(((output - wanted) ** 2).mean(), adapter)]

    exact = results()
    use_eight_bits(model)
    errors = [(ours - theirs).norm() / theirs.norm() for ours, theirs in zip(results(), exact, strict=True)]
    assert len(errors) == 5
    assert 0 < min(errors) <= max(errors) < 0.03
