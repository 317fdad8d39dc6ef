"""Architectures that no kernel was tuned on, with random weights. Those from transformers have small configurations."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from benchmarks.models import Case, Field, from_torchvision, with_statistics

IMAGE = 160
TOKENS = 64
VOCABULARY = 2000
WIDTH = 256

TORCHVISION = """squeezenet1_1 densenet121 googlenet shufflenet_v2_x1_0 mnasnet0_5 regnet_x_400mf regnet_y_400mf
    resnext50_32x4d efficientnet_v2_s convnext_tiny swin_t"""
SEGMENTATION = "deeplabv3_mobilenet_v3_large"
TIMM = """ghostnet_100 mobilevit_xxs mobilenetv4_conv_small tf_efficientnet_lite0 repvgg_a0 rexnet_100 dla34
    seresnet18 res2net50_26w_4s resnest14d xception41 cspresnet50 convnextv2_atto poolformer_s12 edgenext_xx_small
    efficientvit_b0 fastvit_t8 pvt_v2_b0 nf_regnet_b0 resnetv2_50d_gn hardcorenas_a"""
TIMM_OF_FIXED_SIZE = "levit_128s pit_ti_224 xcit_nano_12_p16_224 resmlp_12_224 gmlp_ti16_224 eva02_tiny_patch14_224"
TEXT_ENCODERS = "roberta distilbert albert electra deberta-v2 mpnet roformer convbert modernbert"
LANGUAGE_MODELS = "gpt2 gpt_neox opt bloom mistral qwen2 qwen3 gemma2 phi falcon"
ENCODER_DECODERS = "t5 bart marian pegasus"
SPEECH_ENCODERS = "wav2vec2 hubert wavlm"
VISION_TRANSFORMERS = "dinov2 beit clip_vision_model"

# Configurations name one size in several ways. Each gets the names that it has.
SMALL = {
    **dict.fromkeys(("hidden_size", "d_model", "dim", "n_embd", "word_embed_proj_dim", "embedding_size"), WIDTH),
    **dict.fromkeys(("intermediate_size", "d_ff", "ffn_dim", "hidden_dim", "ffn_hidden_size"), 4 * WIDTH),
    **dict.fromkeys(("encoder_ffn_dim", "decoder_ffn_dim"), 4 * WIDTH),
    **dict.fromkeys(("num_hidden_layers", "num_layers", "num_decoder_layers", "n_layer", "n_layers"), 2),
    **dict.fromkeys(("encoder_layers", "decoder_layers", "num_key_value_heads"), 2),
    **dict.fromkeys(("num_attention_heads", "num_heads", "n_head", "n_heads"), 4),
    **dict.fromkeys(("encoder_attention_heads", "decoder_attention_heads"), 4),
    **dict.fromkeys(("vocab_size", "decoder_vocab_size"), VOCABULARY),
    **dict.fromkeys(("pad_token_id", "decoder_start_token_id"), 1),
    "head_dim": WIDTH // 4,
    "conv_dim": (WIDTH // 2,) * 7,
}


class Named(Field):
    """Passes its inputs by keyword."""

    def __init__(self, model: nn.Module, field: str, names: list[str], **fixed: object) -> None:
        super().__init__(model, field, **fixed)
        self.names = names

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.model(**dict(zip(self.names, inputs, strict=True)), **self.fixed)[self.field]


class Recurrent(nn.Module):
    """A speech tagger: a convolution over features, then two bidirectional recurrent layers."""

    def __init__(self, layer: type[nn.RNNBase]) -> None:
        super().__init__()
        self.front = nn.Conv1d(80, WIDTH, 5, stride=2, padding=2)
        self.layers = layer(WIDTH, WIDTH, num_layers=2, batch_first=True, bidirectional=True)
        self.head = nn.Linear(2 * WIDTH, 32)

    def forward(self, features: Tensor) -> Tensor:
        return self.head(self.layers(self.front(features).relu().transpose(1, 2))[0]).log_softmax(-1)


def from_timm(name: str, size: int) -> Case:
    import timm

    model = timm.create_model(name)
    # Some heads start as zeros, which would hide the whole network.
    for weight in model.parameters():
        if weight.ndim > 1 and not weight.any():
            nn.init.normal_(weight, std=0.02)
    return with_statistics(model, size), (torch.randn(1, 3, size, size),)


def from_transformers(name: str, head: str, inputs: Callable[[], dict[str, Tensor]]) -> Case:
    import transformers

    defaults = transformers.AutoConfig.for_model(name).to_dict()
    config = transformers.AutoConfig.for_model(name, **{key: size for key, size in SMALL.items() if key in defaults})
    model = getattr(transformers, f"AutoModel{head}").from_config(config)
    given = inputs()
    if head:
        return Named(model, "logits", list(given), use_cache=False), tuple(given.values())
    return Named(model, "last_hidden_state", list(given)), tuple(given.values())


def tokens() -> Tensor:
    return torch.randint(5, VOCABULARY, (1, TOKENS))


def text() -> dict[str, Tensor]:
    return {"input_ids": tokens(), "attention_mask": (torch.arange(TOKENS) < TOKENS - 8).long()[None]}


def translation() -> dict[str, Tensor]:
    return text() | {"decoder_input_ids": tokens()}


def waveform() -> dict[str, Tensor]:
    return {"input_values": torch.randn(1, 16000)}


def picture() -> dict[str, Tensor]:
    return {"pixel_values": torch.randn(1, 3, 224, 224)}


def dictation() -> dict[str, Tensor]:
    return {"input_features": torch.randn(1, 80, 3000), "decoder_input_ids": tokens()}


def recurrent(layer: type[nn.RNNBase]) -> Case:
    return Recurrent(layer), (torch.randn(1, 80, 100),)


def family(kind: str, names: str, build: Callable[[str], Case]) -> dict[str, tuple[str, Callable[[], Case]]]:
    return {name: (kind, partial(build, name)) for name in names.split()}


def transformers_family(
    kind: str, names: str, head: str, inputs: Callable[[], dict[str, Tensor]]
) -> dict[str, tuple[str, Callable[[], Case]]]:
    return family(kind, names, partial(from_transformers, head=head, inputs=inputs))


ARCHITECTURES = {
    **family("vision", TORCHVISION, partial(from_torchvision, size=IMAGE)),
    **family("vision", SEGMENTATION, partial(from_torchvision, size=IMAGE, field="out", weights_backbone=None)),
    **family("vision", TIMM, partial(from_timm, size=IMAGE)),
    **family("vision", TIMM_OF_FIXED_SIZE, partial(from_timm, size=224)),
    **transformers_family("vision", VISION_TRANSFORMERS, "", picture),
    **transformers_family("text", TEXT_ENCODERS, "", text),
    **transformers_family("text", LANGUAGE_MODELS, "ForCausalLM", text),
    **transformers_family("encoder-decoder", ENCODER_DECODERS, "ForSeq2SeqLM", translation),
    **transformers_family("encoder-decoder", "whisper", "ForSpeechSeq2Seq", dictation),
    **transformers_family("speech", SPEECH_ENCODERS, "", waveform),
    **family("speech", "LSTM GRU", lambda name: recurrent(getattr(nn, name))),
}
"""By name: the kind of model, and how to build it with its inputs."""
