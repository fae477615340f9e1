"""The engines that run a vision-language model: in this process, in vLLM, or on a server."""
