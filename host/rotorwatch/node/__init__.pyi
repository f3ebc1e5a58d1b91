from .client import Node as Node
