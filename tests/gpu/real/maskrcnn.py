"""Trains torchvision's Mask R-CNN for a few steps, then runs it on single images."""

import time

import torch
from torchvision.models.detection import maskrcnn_resnet50_fpn

gpu = torch.cuda.is_available()
device = "cuda" if gpu else "cpu"
height, width, steps, test_images = (480, 640, 16, 24) if gpu else (96, 128, 2, 1)
small = (
    {}
    if gpu
    else {"min_size": 96, "max_size": 128, "box_batch_size_per_image": 16, "rpn_post_nms_top_n_test": 20}
)
torch.manual_seed(0)


def sample():
    count = int(torch.randint(2, 9, ()))
    size = torch.tensor([width, height])
    corner = torch.rand(count, 2) * size * 0.6
    boxes = torch.cat([corner, corner + (0.1 + 0.3 * torch.rand(count, 2)) * size], dim=1)
    image, masks = torch.rand(3, height, width) * 0.3, torch.zeros(count, height, width, dtype=torch.uint8)
    for mask, (x0, y0, x1, y1) in zip(masks, boxes.int().tolist()):
        mask[y0:y1, x0:x1] = 1
        image[:, y0:y1, x0:x1] = torch.rand(3, 1, 1)
    return image, {"boxes": boxes, "labels": torch.randint(1, 5, (count,)), "masks": masks}


batches = [[sample(), sample()] for _ in range(steps)]
photos = [sample()[0] for _ in range(test_images)]
# Untrained weights score low, so keep the 20 best boxes: about what a trained model finds.
model = maskrcnn_resnet50_fpn(
    weights=None,
    weights_backbone=None,
    num_classes=5,
    box_score_thresh=0.0,
    box_detections_per_img=20,
    **small,
).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=2e-4, momentum=0.9, weight_decay=5e-4)

start = time.perf_counter()
model.train()
for batch in batches:
    images = [image.to(device) for image, _ in batch]
    targets = [{k: v.to(device) for k, v in target.items()} for _, target in batch]
    loss = sum(model(images, targets).values())  # blame
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    last_loss = loss.item()

model.eval()
found = 0
with torch.no_grad():
    for photo in photos:
        prediction = model([photo.to(device)])[0]
        found += len((prediction["masks"] > 0.5).cpu())
if gpu:
    torch.cuda.synchronize()
seconds = time.perf_counter() - start
print(f"loss {last_loss:.3f}, {found} objects")
print(f"seconds={seconds:.3f}")
