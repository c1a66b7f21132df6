from .classifier import Classifier as Classifier
from .embedding import EmbeddingModel as EmbeddingModel
from .entailment import EntailmentModel as EntailmentModel
from .reranker import Reranker as Reranker
from .served import ServedModel as ServedModel
from .writers import CausalWriter as CausalWriter
from .writers import Seq2SeqWriter as Seq2SeqWriter
