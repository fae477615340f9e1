"""Making a detector's convolutional backbone fast."""

from itertools import pairwise
from typing import Any

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

_FROZEN_EPSILON = 1e-5


def speed_up_backbone(model: Any, dtype: torch.dtype) -> None:
    """Fold frozen batch norms into their convolutions, and run the backbone alone in `dtype`.

    A model without a ResNet from timm in DETR's place is left as it is.
    """
    backbone = getattr(getattr(model.base_model, "backbone", None), "model", None)
    if backbone is None or not hasattr(backbone, "bn1"):
        return
    for parent in list(backbone.modules()):
        for (_, conv), (name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and type(norm).__name__.endswith("FrozenBatchNorm2d"):
                conv.weight, conv.bias = fuse_conv_bn_weights(
                    conv.weight,
                    conv.bias,
                    norm.running_mean,
                    norm.running_var,
                    _FROZEN_EPSILON,
                    norm.weight,
                    norm.bias,
                )
                setattr(parent, name, nn.Identity())
    backbone.to(dtype=dtype, memory_format=torch.channels_last)
    backbone.register_forward_pre_hook(
        lambda _, args: (args[0].to(dtype, memory_format=torch.channels_last), *args[1:])
    )
    backbone.register_forward_hook(lambda _, args, maps: [part.float() for part in maps])
