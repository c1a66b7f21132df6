"""How long every command and public function takes."""
