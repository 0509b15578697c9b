"""The paper's measures of a result: Gram and AdaIN distance on VGG-19, and CLIP score."""
